package kube

import (
	"context"
	"encoding/json"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// AccountCan asks the API server whether a ServiceAccount has a permission.
func (c *Client) AccountCan(ctx context.Context, account client.ObjectKey, attributes authorizationv1.ResourceAttributes) (bool, error) {
	review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &attributes, User: access.AccountPrefix + account.Namespace + ":" + account.Name,
		Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace},
	}}
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	body, err = c.raw.Post().AbsPath("/apis", authorizationv1.SchemeGroupVersion.String(), "subjectaccessreviews").
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body(body).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	return review.Status.Allowed, err
}
