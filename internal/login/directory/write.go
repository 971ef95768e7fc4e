package directory

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// Create creates a share. If another request has just created one of that name, the next Get has that one.
func (d *Directory) Create(ctx context.Context, s *v1alpha1.WorkspaceShare) error {
	var options []client.CreateOption
	if s.Spec.Path != "" {
		// An earlier release's CRD would drop the link, and leave a share that only opens its port.
		options = append(options, client.FieldValidation(metav1.FieldValidationStrict))
	}
	err := d.client.Create(ctx, s, options...)
	if err == nil {
		kube.WaitForCache(ctx, func() bool { return d.shares.Reflects(kube.Wrote(s)) })
	} else if apierrors.IsAlreadyExists(err) {
		kube.WaitForCache(ctx, func() bool { return d.shares.Get(client.ObjectKeyFromObject(s)) != nil })
	}
	return err
}

// Delete removes a share.
func (d *Directory) Delete(ctx context.Context, s *v1alpha1.WorkspaceShare) error {
	err := client.IgnoreNotFound(d.client.Delete(ctx, s.DeepCopy(), client.Preconditions{UID: &s.UID}))
	if err == nil {
		kube.WaitForCache(ctx, func() bool { return d.shares.Reflects(kube.Deleted(s)) })
	}
	return err
}
