package login

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/go-logr/logr"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const callbackPath = "/callback"

// server joins the provider, the cookies, the decisions and the pages.
type server struct {
	origin, keysDirectory string
	provider              *provider
	workspaces            directory
	settings              atomic.Pointer[config.OIDC]
	record                record
	log                   logr.Logger
}

// newServer reports every problem with the options.
func newServer(options Options, workspaces directory, log logr.Logger) (*server, error) {
	origin, urlErr := naming.HTTPSOrigin(options.URL)
	if urlErr != nil {
		urlErr = fmt.Errorf("--url: %w", urlErr)
	}
	provider, providerErr := newProvider(options, origin+callbackPath)
	_, keysErr := readKeys(options.SigningKeys)
	defaults, defaultsErr := config.ParseOIDC(nil)
	if err := errors.Join(urlErr, providerErr, keysErr, defaultsErr); err != nil {
		return nil, err
	}
	s := &server{origin: origin, keysDirectory: options.SigningKeys, provider: provider, workspaces: workspaces, record: newRecord(log), log: log}
	s.settings.Store(&defaults)
	return s, nil
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+access.StartPath, s.withCookies(s.start))
	mux.Handle("GET "+callbackPath, s.withCookies(s.callback))
	mux.Handle("GET "+access.KeysPath, s.withCookies(publishKeys))
	mux.Handle("GET "+access.LogoutPath, s.withCookies(s.offerSignOut))
	// Workspaces may be the same site as we are, so SameSite does not protect the form.
	forms := http.NewCrossOriginProtection()
	forms.SetDenyHandler(s.showing(pageForged))
	mux.Handle("POST "+access.LogoutPath, forms.Handler(s.withCookies(s.signOut)))
	mux.Handle("GET /", s.showing(pageNotFound))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !web.AnswerHealthCheck(w, r) {
			mux.ServeHTTP(w, r)
		}
	})
}

// withCookies reads the keys for each request, so that they can be rotated. One bad file stops no login.
func (s *server) withCookies(handler func(http.ResponseWriter, *http.Request, cookies)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		keys, err := readKeys(s.keysDirectory)
		if err != nil {
			s.log.Error(err, "Check the signing keys")
		}
		if len(keys) == 0 {
			s.show(w, r, pageNoKey(r))
			return
		}
		handler(w, r, cookies{s.origin, keys})
	}
}

func (s *server) show(w http.ResponseWriter, r *http.Request, page web.Page) {
	web.Site{SupportURL: s.settings.Load().SupportURL}.Write(w, r, page)
}

func (s *server) showing(page web.Page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.show(w, r, page) }
}

func publishKeys(w http.ResponseWriter, _ *http.Request, c cookies) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(c.keys.public())
}
