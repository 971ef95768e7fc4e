package lifecycle

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestCertificateFault(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	issuedBy := func(issuer string) []byte {
		der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{Subject: pkix.Name{CommonName: issuer}}, public, private)
		if err != nil {
			t.Fatal(err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	for _, tc := range []struct {
		certificate []byte
		err         error
		want        string
	}{
		{issuedBy("Example CA"), nil, ""},
		{[]byte("for the router to judge"), nil, ""},
		{issuedBy("cert-manager.local"), nil, "has only cert-manager's temporary certificate"},
		{nil, nil, "has no tls.crt"},
		{nil, apierrors.NewNotFound(corev1.Resource("secrets"), "tls"), "does not exist"},
		{nil, errors.New("request 123 timed out"), "cannot be read by the controller"},
	} {
		if got := CertificateFault(&corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: tc.certificate}}, tc.err); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestAwaitCertificate(t *testing.T) {
	const missing, notRead = "does not exist", "must not be read"
	for _, tc := range []struct {
		// The Secret named "admins" is the one in ingress.tls_secret. Any other is cert-manager's.
		secret, fault, routes, want string
	}{
		{"issuers", missing, "old Published accepted, current Pending 1s accepted", "Published, Pending 1s, wake in 2s"},
		{"issuers", missing, "old Published accepted, current Pending 4m accepted", "Published, Pending 4m0s overdue, wake in 1m0s"},
		{"issuers", "", "old Published accepted, current Pending 4m accepted", "Published, Settling 0s, wake in 5s"},
		{"issuers", notRead, "current Pending 1s accepted", "Published"},
		{"issuers", notRead, "old Retiring 1s accepted, current Published accepted", "Retiring 1s, Published, wake in 59m59s"},
		{"", notRead, "old Published accepted, current Pending 1s accepted", "Published, Settling 0s, wake in 5s"},

		{"admins", "", "current accepted", "Published"},
		{"admins", missing, "current accepted", "Pending 0s, wake in 2s"},
		{"admins", missing, "current Pending 1s silent", "Pending 1s, wake in 2s"},
		{"admins", missing, "current Published accepted", "Published, wake in 1m0s"},
		{"admins", missing, "old Published accepted, current Pending 1s accepted", "Published, Pending 1s, wake in 2s"},
		{"admins", notRead, "current Pending 1s rejected", "Rejected 0s, wake in 5s"},
	} {
		routes, seen := parseRoutes(t, tc.routes), child.Seen{}
		for _, route := range routes {
			seen[route.ID] = child.Child{Object: &networkingv1.Ingress{Spec: networkingv1.IngressSpec{TLS: []networkingv1.IngressTLS{{SecretName: tc.secret}}}}}
		}
		AwaitCertificate(&config.Config{IngressTLSSecret: "admins"}, routes, seen, func(string) string {
			if tc.fault == notRead {
				t.Errorf("%+v: the Secret was read", tc)
			}
			return tc.fault
		})
		result := Step(routes, false, timers(nil))
		asksAdmin := strings.Contains(result.Current().NoCertificate, missing+"; ask your admin")
		if got := describe(result); got != tc.want || asksAdmin != (tc.secret == "admins" && tc.fault == missing) {
			t.Errorf("%+v\n got: %s, with %q", tc, got, result.Current().NoCertificate)
		}
	}
}
