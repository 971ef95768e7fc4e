package routing

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// tlsSecretWatch is the watch on the Secrets, in all namespaces, that have the name in ingress.tls_secret.
type tlsSecretWatch struct {
	name string
	stop context.CancelFunc
}

// followTLSSecret starts, replaces or stops that watch to match the config. The watch only triggers passes, which read the Secret.
func (r *Controller) followTLSSecret(ctx context.Context) {
	name := r.settings.Config().IngressTLSSecret
	if name == r.tlsSecret.name {
		return
	}
	if r.tlsSecret.stop != nil {
		r.tlsSecret.stop()
	}
	if r.tlsSecret = (tlsSecretWatch{name: name}); name == "" {
		return
	}
	// The store keeps only whether each Secret has a certificate, so a renewal causes no pass.
	hasCertificate := func(secret *corev1.Secret, err error) bool { return lifecycle.CertificateFault(secret, err) == "" }
	store := kube.NewStore(kube.Source{Kind: kinds.Secret, Name: name}, hasCertificate, nil)
	store.OnChange(func(old, current *kube.Entry[bool]) {
		if old == nil || current == nil || old.Value != current.Value {
			namespace := cmp.Or(old, current).Key.Namespace
			r.enqueue(slices.DeleteFunc(r.routings.List(), func(e *cached.Entry) bool { return e.Key.Namespace != namespace }))
		}
	})
	ctx, r.tlsSecret.stop = context.WithCancel(ctx)
	store.Start(ctx, r.client)
}
