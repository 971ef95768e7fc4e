package clusterconfig

import (
	"context"
	"crypto/x509"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// RootCAName is the ConfigMap that Kubernetes puts into every namespace. On OpenShift it has the default router's chain too.
const RootCAName = "kube-root-ca.crt"

// ReadClusterCAs returns the certificates in a namespace's kube-root-ca.crt, or "" if there are none.
func ReadClusterCAs(ctx context.Context, c client.Reader, namespace string) (string, error) {
	var configMap corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: RootCAName}, &configMap); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	if bundle := configMap.Data["ca.crt"]; x509.NewCertPool().AppendCertsFromPEM([]byte(bundle)) {
		return bundle, nil
	}
	return "", nil
}

// TrustDefaultRouter adds the cluster's CAs to oidc.ca_bundle if people log in through OpenShift, whose default router then
// serves the login host. The CAs reach sidecars in their policy, so that no pod needs a new volume and none restarts.
func (l *Loaded) TrustDefaultRouter(ctx context.Context, c client.Reader) error {
	if l.Config.OIDC.Provider != config.ProviderOpenShift {
		return nil
	}
	bundle, err := ReadClusterCAs(ctx, c, l.ConfigMap.Namespace)
	if apierrors.IsForbidden(err) {
		l.ClusterCAsForbidden = err
	} else if err != nil {
		return fmt.Errorf("read the default router's certificates: %w", err)
	}
	l.Config.OIDC.CABundle = strings.TrimSpace(l.Config.OIDC.CABundle + "\n" + bundle)
	return nil
}
