package login

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-logr/logr"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

const (
	callbackPath  = "/callback"
	grantLifetime = time.Minute
)

// server leads a browser through a login. It joins the provider, the cookies, the decisions and the pages.
type server struct {
	origin, keysDirectory string
	provider              *provider
	routingsAt            func(origin string) []workspace
	log                   logr.Logger
}

// newServer reports every problem with the options.
func newServer(options Options, routingsAt func(origin string) []workspace, log logr.Logger) (*server, error) {
	origin, urlErr := naming.HTTPSOrigin(options.URL)
	if urlErr != nil {
		urlErr = fmt.Errorf("--url: %w", urlErr)
	}
	provider, providerErr := newProvider(options, origin+callbackPath)
	_, keysErr := readKeys(options.SigningKeys)
	if err := errors.Join(urlErr, providerErr, keysErr); err != nil {
		return nil, err
	}
	return &server{origin: origin, keysDirectory: options.SigningKeys, provider: provider, routingsAt: routingsAt, log: log}, nil
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+access.StartPath, s.withPages(s.start))
	mux.Handle("GET "+callbackPath, s.withPages(s.callback))
	mux.Handle("GET "+access.KeysPath, s.withPages(s.publishKeys))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !web.AnswerHealthCheck(w, r) {
			mux.ServeHTTP(w, r)
		}
	})
}

// keys fails only if there are none. One bad file stops no login.
func (s *server) keys() (keyring, error) {
	keys, err := readKeys(s.keysDirectory)
	if err != nil {
		s.log.Error(err, "Check the signing keys")
	}
	if len(keys) == 0 {
		return nil, pageNoKey
	}
	return keys, nil
}

func (s *server) publishKeys(w http.ResponseWriter, _ *http.Request) error {
	keys, err := s.keys()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(keys.public())
	return nil
}

// start takes a browser from a sidecar to the provider.
func (s *server) start(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	asked := request{Origin: query.Get(access.ParamOrigin), Challenge: query.Get(access.ParamChallenge)}
	if err := checkRequest(asked, s.routingsAt(asked.Origin)); err != nil {
		return err
	}
	keys, err := s.keys()
	if err != nil {
		return err
	}
	login := newState(asked)
	if err := (cookies{s.origin, keys}).saveState(w, r, login); err != nil {
		return err
	}
	web.Redirect(w, s.provider.loginURL(login))
	return nil
}

// callback takes a browser from the provider back to the sidecar.
func (s *server) callback(w http.ResponseWriter, r *http.Request) error {
	keys, err := s.keys()
	if err != nil {
		return err
	}
	query := r.URL.Query()
	login, err := cookies{s.origin, keys}.takeState(w, r, query.Get("state"))
	if err != nil {
		return err
	}
	if reason := query.Get("error"); reason != "" {
		return pageProviderRefused(reason)
	}
	// The workspace may have gone while the person was at the provider.
	if err := checkRequest(login.request, s.routingsAt(login.Origin)); err != nil {
		return err
	}
	who, err := s.provider.identify(r.Context(), query.Get("code"), login)
	if err != nil {
		return err
	}
	return s.sendBack(w, keys, who, login.request)
}

// sendBack returns a person to the sidecar that asked, with a grant.
func (s *server) sendBack(w http.ResponseWriter, keys keyring, who access.Identity, asked request) error {
	grant := grantFor(who, asked, s.routingsAt(asked.Origin))
	token, err := access.Sign(keys.signer(), access.GrantType, asked.Origin, time.Now().Add(grantLifetime), grant)
	if err != nil {
		return err
	}
	web.Redirect(w, asked.Origin+access.CallbackPath+"?"+url.Values{access.ParamChallenge: {asked.Challenge}, access.ParamGrant: {token}}.Encode())
	return nil
}
