package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/go-logr/logr"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/login/portal"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const callbackPath = "/callback"

// workspaces is what logins and tokens need of a directory.Directory.
type workspaces interface {
	Has(origin string) bool
	At(ctx context.Context, origin string) (*directory.Workspace, error)
	HasLink(digest string) bool
	OriginOf(name string) string
	GroupsInUse(groups []string) []string
	IsCurrent() bool
}

// server joins the provider, the cookies, the decisions and the pages.
type server struct {
	origin, keysDirectory string
	provider              *provider
	workspaces            workspaces
	programs              *programs
	settings              atomic.Pointer[config.Config]
	record                record
	log                   logr.Logger
}

// newServer reports every problem with the options.
func newServer(options Options, workspaces workspaces, cluster accounts, log logr.Logger) (*server, error) {
	origin, urlErr := naming.HTTPSOrigin(options.URL)
	if urlErr != nil {
		urlErr = fmt.Errorf("--url: %w", urlErr)
	}
	provider, providerErr := newProvider(options, origin+callbackPath)
	_, keysErr := readKeys(options.SigningKeys)
	defaults, defaultsErr := config.ParseForLogin(nil)
	if err := errors.Join(urlErr, providerErr, keysErr, defaultsErr); err != nil {
		return nil, err
	}
	s := &server{origin: origin, keysDirectory: options.SigningKeys, provider: provider, workspaces: workspaces, programs: newPrograms(cluster), record: newRecord(log), log: log}
	s.settings.Store(defaults)
	return s, nil
}

func (s *server) handler(home portal.Directory) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+access.StartPath, s.withCookies(s.start))
	mux.Handle("GET "+loginPath, s.withCookies(s.serveLogin))
	mux.Handle("GET "+callbackPath, s.withCookies(s.callback))
	mux.Handle("GET "+access.KeysPath, s.withCookies(publishKeys))
	mux.Handle("GET "+access.LogoutPath, s.withCookies(s.offerSignOut))
	mux.Handle("POST "+access.LogoutPath, s.withCookies(s.signOut))
	mux.Handle("GET "+access.TerminalPath, s.withCookies(s.serveTerminal))
	mux.Handle("POST "+access.TerminalPath, s.withCookies(s.serveTerminal))
	mux.Handle("POST "+access.TokenPath, s.withCookies(s.serveToken))
	mux.Handle("GET /", s.showing(pageNotFound))
	pages := &portal.Portal{
		Origin: s.origin, Directory: home, Settings: s.settings.Load, Log: s.log, Changes: s.record.changes, Person: s.person, Program: s.program,
		SwitchURL: func(path string) string { return startURL(access.Request{Return: path}, access.PromptSwitch) },
	}
	pages.Register(mux)
	// Workspaces may be the same site as we are, so SameSite does not protect the forms.
	forms := http.NewCrossOriginProtection()
	forms.SetDenyHandler(s.showing(pageForged))
	own := forms.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Sidecars may fetch the keys under any name.
		if answered := web.ServeHealthCheck(w, r) || r.URL.Path != access.KeysPath && pages.CatchAll(w, r); !answered {
			own.ServeHTTP(w, r)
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
	web.Site{SupportURL: s.settings.Load().OIDC.SupportURL}.Write(w, r, page)
}

func (s *server) showing(page web.Page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.show(w, r, page) }
}

func publishKeys(w http.ResponseWriter, _ *http.Request, c cookies) {
	web.WriteJSON(w, http.StatusOK, c.keys.public())
}
