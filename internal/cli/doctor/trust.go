package doctor

import (
	"context"
	"crypto/x509"

	"golang.org/x/crypto/x509roots/fallback/bundle"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// trustBundleOf adds the CAs in the ConfigMap's oidc.ca_bundle to the roots, even if another of its keys is invalid. With OpenShift's
// login it also adds the default router's, as sidecars do.
func (d *Doctor) trustBundleOf(ctx context.Context, configMap *corev1.ConfigMap) {
	if d.Roots == nil || d.OnlyRoots {
		return
	}
	bundle := configMap.Data["oidc.ca_bundle"]
	if cfg, _ := config.ParseForLogin(configMap.Data); cfg.OIDC.Provider == config.ProviderOpenShift {
		// Without them, the check of a certificate fails and says why.
		clusterCAs, _ := clusterconfig.ReadClusterCAs(ctx, d.Client, configMap.Namespace)
		bundle += "\n" + clusterCAs
	}
	if roots := d.Roots.Clone(); roots.AppendCertsFromPEM([]byte(bundle)) {
		d.withBundle = roots
	}
}

// trustDefaultInstallation is for the check of a routing, which does not say in which namespace its controller runs.
// Most users may not read the ConfigMap, which is no fault.
func (d *Doctor) trustDefaultInstallation(ctx context.Context) {
	var configMap corev1.ConfigMap
	if d.Client.Get(ctx, client.ObjectKey{Namespace: clusterconfig.Name, Name: clusterconfig.Name}, &configMap) == nil {
		d.trustBundleOf(ctx, &configMap)
	}
}

// needsBundle reports whether a verified chain, with the leaf first, is trusted only because of trustBundleOf.
func (d *Doctor) needsBundle(chain []*x509.Certificate) bool {
	if d.withBundle == nil {
		return false
	}
	options := x509.VerifyOptions{Roots: d.Roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err != nil
}

// sidecarRoots returns what a sidecar trusts: oidc.ca_bundle, and the Mozilla roots that hack/image puts into the image.
func sidecarRoots(caBundle string) *x509.CertPool {
	roots := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil && root.Constraint == nil {
			roots.AddCert(certificate)
		}
	}
	roots.AppendCertsFromPEM([]byte(caBundle))
	return roots
}
