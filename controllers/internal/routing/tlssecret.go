package routing

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// tlsSecrets returns the scope of the Secrets that have the name in ingress.tls_secret, or none if that key is not set. It is the
// same scope for as long as the name is. Its watches only trigger passes, which read the Secret.
func (r *Controller) tlsSecrets() []kube.Watchable {
	name := r.settings.Config().IngressTLSSecret
	if name == "" {
		return nil
	}
	if r.tlsSecret == nil || r.tlsSecret.Source().Name != name {
		r.tlsSecret = kube.NewScope(r.client, kube.Source{Kind: kinds.Secret, Name: name}, r.newTLSSecretStore)
		r.tlsSecret.Refused = r.permissions.Recheck
	}
	return []kube.Watchable{r.tlsSecret}
}

func (r *Controller) newTLSSecretStore(source kube.Source) *kube.Store[bool] {
	// The store keeps only whether each Secret has a certificate, so a renewal causes no pass.
	hasCertificate := func(secret *corev1.Secret, err error) bool { return lifecycle.CertificateFault(secret, err) == "" }
	store := kube.NewStore(source, hasCertificate, nil)
	store.OnChange(func(old, current *kube.Entry[bool]) {
		if old == nil || current == nil || old.Value != current.Value {
			r.enqueue(r.routings.In(cmp.Or(old, current).Key.Namespace))
		}
	})
	return store
}
