package login

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/control"
	"github.com/workspace-routing/workspace-routing/internal/login/portal"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// maxBodyBytes limits the body of every request. Our routes ask the router for a higher limit, so the refusal is ours.
const maxBodyBytes = 64 << 10

// workspaceDirectory is the part of directory.Directory that the server uses.
type workspaceDirectory interface {
	portal.Directory
	control.Directory
	groupDirectory
	HasOrigin(origin string) bool
	OriginOf(name string) string
}

type server struct {
	origin, keysDirectory string
	provider              provider
	transport             *providerTransport
	workspaces            workspaceDirectory
	gate                  gate
	callers               *authenticator
	control               *control.Service
	settings              atomic.Pointer[config.Config]
	audit                 auditLog
	log                   logr.Logger
}

// newServer validates the options, and reports all invalid ones in a single error.
func newServer(options Options, workspaces workspaceDirectory, accounts serviceAccounts, cluster kube.OpenShiftLogin, revoked revocationStore, log logr.Logger) (*server, error) {
	origin, urlErr := naming.HTTPSOrigin(options.URL)
	if urlErr != nil {
		urlErr = fmt.Errorf("--url: %w", urlErr)
	}
	transport, caErr := newProviderTransport(options.IssuerCAFile)
	provider, providerErr := newProvider(options, origin+access.ProviderCallbackPath, cluster, transport, log)
	_, keysErr := readKeys(options.SigningKeys)
	defaults, defaultsErr := config.ParseForLogin(nil)
	if err := errors.Join(urlErr, caErr, providerErr, keysErr, defaultsErr); err != nil {
		return nil, err
	}
	s := &server{
		origin: origin, keysDirectory: options.SigningKeys, provider: provider, transport: transport, workspaces: workspaces,
		gate: gate{revoked}, callers: newAuthenticator(accounts, gate{revoked}), audit: newAuditLog(log), log: log,
	}
	s.control = &control.Service{Directory: workspaces, Log: log, Requests: s.audit.requests, Allow: newUserLimiter(requestLimit).allow}
	s.settings.Store(defaults)
	return s, nil
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+access.StartPath, s.withKeys(s.start))
	mux.Handle("GET "+loginPath, s.withKeys(s.serveLogin))
	mux.HandleFunc("GET "+web.ResumePath, s.resume)
	mux.Handle("GET "+access.ProviderCallbackPath, s.withKeys(s.callback))
	mux.Handle("GET "+access.KeysPath, s.withKeys(publishKeys))
	mux.HandleFunc("GET "+access.ProviderCheckPath, s.serveProviderCheck)
	mux.Handle("GET "+access.LogoutPath, s.withKeys(s.confirmSignOut))
	mux.Handle("POST "+access.LogoutPath, s.withKeys(s.signOut))
	mux.Handle("GET "+access.TerminalPath, s.withKeys(s.serveTerminal))
	mux.Handle("POST "+access.TerminalPath, s.withKeys(s.serveTerminal))
	mux.Handle("POST "+access.TokenPath, s.withKeys(s.serveToken))
	mux.Handle("POST "+access.RevokePath, s.withKeys(s.serveRevoke))
	mux.Handle("GET /", s.staticPage(pageNotFound))
	home := &portal.Portal{
		Origin: s.origin, Directory: s.workspaces, Settings: s.settings.Load, Log: s.log, Changes: s.audit.changes, Control: s.control, HasSession: s.hasSession,
		AuthenticateBrowser: s.authenticateBrowser, AuthenticateAPI: s.authenticateAPI, OfferSwitch: offerSwitch, SignAppCheck: s.signAppCheck,
	}
	home.Register(mux)
	// A workspace may be on the same site as the login service, so SameSite cookies do not prevent forged form posts.
	csrf := http.NewCrossOriginProtection()
	csrf.SetDenyHandler(s.staticPage(pageCrossOrigin))
	// For a browser that sends no Sec-Fetch-Site, the check compares Origin with Host, from which a router may have dropped the port.
	_ = csrf.AddTrustedOrigin(s.origin) // newServer has validated the origin.
	protected := csrf.Handler(home.WithBookmarks(web.LimitRedirects(mux)))
	return web.LimitBody(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The keys and the check bypass the catch-all, because sidecars and admins may fetch them under any host name.
		isForAnyHost := r.URL.Path == access.KeysPath || r.URL.Path == access.ProviderCheckPath
		handled := web.ServeHealthCheck(w, r) || !isForAnyHost && home.CatchAll(w, r)
		if !handled {
			protected.ServeHTTP(w, r)
		}
	}), maxBodyBytes)
}

// withKeys reads the signing keys on every request, so that they can be rotated. It logs and skips an invalid key file.
func (s *server) withKeys(handler func(http.ResponseWriter, *http.Request, codec)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		keys, err := readKeys(s.keysDirectory)
		if err != nil {
			s.log.Error(err, "Check the signing keys")
		}
		if len(keys) == 0 {
			s.writePage(w, r, pageNoKey(r))
			return
		}
		handler(w, r, codec{s.origin, keys})
	}
}

func (s *server) signAppCheck(origin string, check access.AppCheck) (string, error) {
	keys, err := readKeys(s.keysDirectory)
	if len(keys) == 0 {
		return "", fmt.Errorf("there is no signing key: %w", err)
	}
	return access.Sign(keys.signer(), access.AppCheckType, origin, time.Now().Add(grantLifetime), check)
}

func (s *server) sessionLifetime() time.Duration { return s.settings.Load().OIDC.SessionLifetime }

func (s *server) writePage(w http.ResponseWriter, r *http.Request, page web.Page) {
	web.Site{SupportURL: s.settings.Load().OIDC.SupportURL}.Write(w, r, page)
}

func (s *server) staticPage(page web.Page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.writePage(w, r, page) }
}

func (s *server) serveProviderCheck(w http.ResponseWriter, r *http.Request) {
	result, err := s.provider.check(r.Context())
	if err != nil {
		s.log.Error(err, "Cannot check the identity provider")
		http.Error(w, "The login service's log has the cause.", http.StatusInternalServerError)
		return
	}
	web.WriteJSON(w, http.StatusOK, access.ProviderCheck{Provider: result, OpenShift: s.provider.traits().name == config.ProviderOpenShift})
}

func publishKeys(w http.ResponseWriter, _ *http.Request, c codec) {
	web.WriteJSON(w, http.StatusOK, c.keys.public())
}
