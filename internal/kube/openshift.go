package kube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// OpenShiftLogin makes the requests to the API server that a login through OpenShift's OAuth server needs.
type OpenShiftLogin struct {
	Client *Client
	// Config is what Client was made from. Its files are read on every use, because the kubelet replaces them.
	Config *rest.Config
}

// OwnAccount returns the user name and the token of the ServiceAccount that this program runs as.
func (o OpenShiftLogin) OwnAccount() (name, token string, _ error) {
	token, err := fileOr(o.Config.BearerTokenFile, o.Config.BearerToken)
	if err != nil {
		return "", "", fmt.Errorf("read the ServiceAccount's token: %w", err)
	}
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, access.AccountAlgorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil || !strings.HasPrefix(claims.Subject, access.AccountPrefix) {
		return "", "", errors.New("the credentials for the cluster are not a ServiceAccount's token")
	}
	return claims.Subject, token, nil
}

func fileOr(file, content string) (string, error) {
	if file == "" {
		return content, nil
	}
	data, err := os.ReadFile(file)
	return strings.TrimSpace(string(data)), err
}

// OAuthMetadata returns the OAuth server's metadata (RFC 8414), which the API server publishes.
func (o OpenShiftLogin) OAuthMetadata(ctx context.Context) ([]byte, error) {
	return o.Client.raw.Get().AbsPath("/.well-known/oauth-authorization-server").DoRaw(ctx)
}

// OAuthServerCAs returns the certificates that the cluster publishes for the OAuth server's host: the pod's ca.crt, which has
// the default router's chain, and the chain of a certificate that the admin has given that host alone.
func (o OpenShiftLogin) OAuthServerCAs(ctx context.Context) (string, error) {
	own, err := fileOr(o.Config.CAFile, string(o.Config.CAData))
	if err != nil {
		return "", err
	}
	var serving corev1.ConfigMap
	err = o.Client.Get(ctx, client.ObjectKey{Namespace: "openshift-config-managed", Name: "oauth-serving-cert"}, &serving)
	// OpenShift lets everyone read it. Without it, the other CAs are usually enough.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return "", err
	}
	return own + "\n" + serving.Data["ca-bundle.crt"], nil
}

// ReviewToken asks whose token for the cluster this is. Unlike a SelfSubjectReview, it works whatever the token's scope is.
func (o OpenShiftLogin) ReviewToken(ctx context.Context, token string) (authenticationv1.TokenReviewStatus, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	err := o.Client.Create(ctx, review)
	return review.Status, err
}

// DeleteAccessToken revokes a token from the OAuth server. Its OAuthAccessToken is named by the token's digest.
func (o OpenShiftLogin) DeleteAccessToken(ctx context.Context, token string) error {
	const prefix = "sha256~"
	name := prefix + access.Digest(strings.TrimPrefix(token, prefix))
	return client.IgnoreNotFound(o.Client.raw.Delete().AbsPath("/apis/oauth.openshift.io/v1/oauthaccesstokens", name).Do(ctx).Error())
}
