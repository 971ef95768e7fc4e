// Package sidecar is the authenticating reverse proxy of class oidc. It imports nothing from Kubernetes, to stay small.
package sidecar

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Sidecar forwards the requests that its policy allows to the ports of its own pod.
type Sidecar struct {
	log         *slog.Logger
	policies    policyStore
	sessions    sessions
	connections connections
	tokens      tokenAuthenticator
	upstream    *upstream
	activity    activity
	coverage    coverage
	checking    sync.Mutex
}

// requestScope holds the policy that applies to a request, and the results of the middlewares so far.
type requestScope struct {
	policy *policy
	target
	session
	// byToken means that the caller is a program, with a token or a path link's secret.
	byToken bool
	// byBasicAuth means that the token is a Basic password, which is the only form that a browser sends again by itself.
	byBasicAuth bool
	// linkPath is the path that the caller's link is limited to. It is empty unless they have come by a path link.
	linkPath string
	// byRoutingKey means that the caller has signed their own token with the routing's key, which opens only access.ProbePath.
	byRoutingKey bool
	// keyRevision identifies the key that signed that token, or the session's cookie.
	keyRevision int
	// frameAncestors, if set, is added to the Content-Security-Policy of the app's response.
	frameAncestors string
	// These are set when the request is forwarded. isDocumentLoad means that a browser with a session is loading a page.
	meter          *meter
	isDocumentLoad bool
}

type handlerFunc func(http.ResponseWriter, *http.Request, *requestScope)

// New reads the policy and the session key from a directory, and watches them for changes until ctx ends.
func New(ctx context.Context, directory string, log *slog.Logger) (*Sidecar, error) {
	s := &Sidecar{log: log, policies: policyStore{directory: directory, log: log}, activity: activity{usedAt: time.Now()}}
	s.sessions = sessions{startedAt: time.Now(), signedOut: map[string]int64{}}
	s.connections = connections{policies: &s.policies, sessions: &s.sessions, open: map[*requestScope]context.CancelCauseFunc{}}
	s.tokens = tokenAuthenticator{policies: &s.policies, log: log, logLimit: rate.NewLimiter(1, 100)}
	s.upstream = newUpstream(log, &s.coverage, s.publicOriginOf, s.showAppError)
	if err := s.policies.Reload(); err != nil {
		return nil, err
	}
	go s.watch(ctx)
	return s, nil
}

func (s *Sidecar) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if web.ServeHealthCheck(w, r) {
		return
	}
	switch current := s.policies.Current(); {
	case current == nil:
		web.Site{}.Write(w, r, pageNoPolicy)
	case r.URL.Path == access.SyncPath:
		s.serveSync(w, r, current.secret)
	case r.URL.Path == access.KeepAwakePath:
		s.serveHold(w, r, current.policy.Sleep)
	case current.policy.Closed:
		current.policy.show(w, r, pageClosed)
	default:
		if scope := (&requestScope{policy: &current.policy, keyRevision: current.policy.keyRevision}); s.admit(w, r, scope, current.secret) {
			s.forward(w, r, scope)
		}
	}
}

// admit runs the middlewares. Each relies on those before it, and either writes a response or returns true to continue.
func (s *Sidecar) admit(w http.ResponseWriter, r *http.Request, scope *requestScope, secret *secret) bool {
	login := loginFlow{cookieStore{secret.key, &secret.verified, &s.sessions}, &secret.client, &s.policies, s.log}
	if !resolveTarget(w, r, scope) || !s.serveOwnPaths(w, r, scope, login) {
		return false
	} else if secret, appPath, found := pathLinkIn(r); found {
		return admitPathLink(w, r, scope, secret, appPath, s.tokens.logRefusal)
	}
	return requireTunnelToken(w, r, scope) &&
		servePreflight(w, r, scope) &&
		confirmAppLogin(w, r, scope) &&
		s.tokens.authenticate(w, r, scope, login.client) &&
		authenticateCookie(w, r, scope, login.cookies, s.upstream.Transport, login.start) &&
		authorise(w, r, scope, s.tokens.logRefusal, login.start) &&
		checkSource(w, r, scope) &&
		requireTunnelHandshake(w, r, scope) &&
		s.serveScript(w, r, scope) &&
		serveAppState(w, r, scope, s.upstream.Transport) &&
		refreshSession(w, r, scope, &s.sessions, login.client, login.renew)
}

// serveOwnPaths serves the sidecar's own paths, which never reach the app.
func (s *Sidecar) serveOwnPaths(w http.ResponseWriter, r *http.Request, scope *requestScope, login loginFlow) bool {
	switch r.URL.Path {
	case access.CallbackPath:
		login.finish(w, r, scope)
	case access.LinkPath:
		login.followLink(w, r, scope)
	case web.ResumePath:
		login.resume(w, r, scope)
	case joinPath:
		login.join(w, r, scope)
	case vouchPath:
		login.vouch(w, r, scope)
	case access.SignOutPath:
		signOutFlow{login.cookies, login.client, &s.connections, s.log}.serve(w, r, scope)
	case access.CheckPath:
		serveCheck(w, r, scope.target, &s.checking, login.client, s.upstream.Transport)
	case access.ProbePath:
		s.serveProbe(w, r, scope, login.cookies.key, login.client)
	case access.PresencePath:
		servePresence(w, r, scope.target, func() *cachedKeys { return s.tokens.keys.load(login.client, keysMaxAge) }, s.upstream.Transport)
	default:
		return true
	}
	return false
}

// watch reloads the policy and applies it to open connections. It runs on each full second, which is when shares expire.
func (s *Sidecar) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(reloadInterval).Add(reloadInterval))):
		}
		wasReadable := s.policies.Current() != nil
		if err := s.policies.Reload(); err != nil && wasReadable {
			s.log.Error("Nobody gets in until the policy can be read", "err", err)
		}
		s.connections.Enforce()
	}
}
