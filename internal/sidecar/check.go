package sidecar

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// checkTimeout is short, since a person may be waiting for the page behind a check of the login service.
const checkTimeout = 2 * time.Second

// check tells doctor what it cannot see from outside. Anyone may ask, so one check runs at a time.
func (s *state) check(w http.ResponseWriter, r *http.Request, t target) {
	if t.app.Port == 0 || !s.checking.TryLock() {
		http.Error(w, "This endpoint cannot be checked right now.", http.StatusServiceUnavailable)
		return
	}
	defer s.checking.Unlock()
	web.WriteJSON(w, http.StatusOK, access.Check{Login: s.checkLogin(r.Context()), App: s.checkApp(r.Context(), t)})
}

func (s *state) checkLogin(ctx context.Context) access.CheckResult {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	_, err := s.fetchKeys(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return access.CheckUntrusted
	} else if err != nil {
		return access.CheckDown
	}
	return access.CheckOK
}

// checkApp looks for a setting with which the app answers better. It asks only for the path that anyone may.
func (s *state) checkApp(ctx context.Context, t target) access.CheckResult {
	if !t.mayProbe {
		return ""
	}
	status := func(app access.App, host string) int {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		return s.probe(ctx, app, host, healthPath)
	}
	host, other, finding := strings.TrimPrefix(t.origin, "https://"), access.App{Port: t.app.Port, Protocol: protocolHTTPS}, access.CheckNeedsTLS
	if t.app.Localhost {
		host = localHost(t.app)
	}
	if t.app.Protocol == protocolHTTPS {
		other.Protocol, finding = "", access.CheckNeedsNoTLS
	}
	refuses := func(status int) bool {
		return status == http.StatusBadRequest || status == http.StatusForbidden || status == http.StatusMisdirectedRequest
	}
	switch got := status(t.app, host); {
	case got != http.StatusBadGateway && !refuses(got):
		return access.CheckOK
	case refuses(got) && !t.app.Localhost && !refuses(status(t.app, localHost(t.app))):
		return access.CheckNeedsLocalhost
	case (got == http.StatusBadGateway || finding == access.CheckNeedsTLS) && status(other, host) != http.StatusBadGateway:
		return finding
	case got == http.StatusBadGateway:
		return access.CheckDown
	}
	return access.CheckOK
}
