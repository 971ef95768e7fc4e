package lifecycle

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// temporaryIssuer is the common name of the throwaway CA that signs cert-manager's temporary certificates. cert-manager issues
// one first for every Ingress that has the annotation http01-edit-in-place, and marks the Secret in no other way.
const temporaryIssuer = "cert-manager.local"

// CertificateFault takes the result of reading a TLS Secret, and completes the sentence "the Secret ...". It is empty if the
// Secret has a certificate. Whether the router can use that certificate is left to the router.
func CertificateFault(secret *corev1.Secret, readErr error) string {
	switch {
	case apierrors.IsNotFound(readErr):
		return "does not exist"
	case readErr != nil:
		// The error's own text may differ each time, and each new status would then cause the next pass.
		return "cannot be read by the controller"
	case len(secret.Data[corev1.TLSCertKey]) == 0:
		return "has no " + corev1.TLSCertKey
	}
	if block, _ := pem.Decode(secret.Data[corev1.TLSCertKey]); block != nil {
		if leaf, err := x509.ParseCertificate(block.Bytes); err == nil && leaf.Issuer.CommonName == temporaryIssuer {
			return "has only cert-manager's temporary certificate"
		}
	}
	return ""
}

// AwaitCertificate keeps an endpoint's current route from providing the URL until its TLS Secret has a certificate. A route that
// provides the URL already keeps it. faultOf returns the CertificateFault of a Secret, and is called only if the result matters.
func AwaitCertificate(cfg *config.Config, routes []Route, seen child.Seen, faultOf func(secret string) string) {
	at := slices.IndexFunc(routes, func(r Route) bool { return r.Current && r.Admission.State != platform.Rejected })
	if at < 0 {
		return
	}
	route := &routes[at]
	object, isServed := seen[route.ID].Object, route.Was.State.CarriesURL()
	secret := platform.CertificateSecret(object)
	isFromAdmin := secret == cfg.IngressTLSSecret
	// cert-manager's certificate comes by itself, so only a move waits for it. For a first route, having no URL is no better.
	isMoving := route.isAccepted() && !isServed && slices.ContainsFunc(routes, func(r Route) bool { return !r.Current && r.Was.State.CarriesURL() })
	if secret == "" || !isFromAdmin && !isMoving {
		return
	}
	fault := faultOf(secret)
	if fault == "" {
		return
	}
	advice := "it " + fault + "; check the issuer, with: kubectl describe certificate " + secret
	if isFromAdmin {
		advice = fmt.Sprintf("the TLS Secret %s, which ingress.tls_secret names, %s; ask your admin to put it, with a certificate, in namespace %s", secret, fault, object.GetNamespace())
		route.NoCertificate = advice
	}
	if !isServed {
		route.Admission = platform.Admission{Detail: "a certificate in Secret " + secret, Advice: advice}
	}
}
