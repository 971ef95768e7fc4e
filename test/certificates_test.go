package test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// tlsSecret returns a Secret with a certificate whose issuer has a common name.
func (w *world) tlsSecret(name, issuer string) *corev1.Secret {
	public, private, _ := ed25519.GenerateKey(nil)
	der := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{Subject: pkix.Name{CommonName: issuer}}, public, private))(w.t)
	return &corev1.Secret{ObjectMeta: w.meta(name), Data: map[string][]byte{corev1.TLSCertKey: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}}
}

func TestAMissingTLSSecretHoldsBackOnlyNewURLs(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"ingress.tls_secret": "other"})
	// The watch has to follow a change of the name.
	w.reconfigure(settings{"ingress.tls_secret": "wildcard"})
	w.apply("shop", endpoints(web, api))
	cause := []string{"the TLS Secret wildcard", "does not exist", "ask your admin", "namespace " + w.namespace}
	equal(t, "the URL without the Secret", w.await("shop", preparing, cause...).Status.MainURL, "")

	check(t, w.Create(t.Context(), w.tlsSecret("wildcard", "Example CA")))
	before := urls(w.await("shop", ready))
	w.settle()

	check(t, w.Delete(t.Context(), w.tlsSecret("wildcard", "")))
	r := w.awaitDegraded("shop", v1alpha1.ReasonNoCertificate)
	contains(t, degraded(r).Message, cause...)
	equal(t, "the phase", r.Status.Phase, ready)
	equal(t, "the URLs", urls(r), before)

	check(t, w.Create(t.Context(), w.tlsSecret("wildcard", "Example CA")))
	w.awaitDegraded("shop", "")
}
