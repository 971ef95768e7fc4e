package sidecar

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/time/rate"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// target is the endpoint or port on demand that a request is for. If the policy lacks it, it has no port and admits nobody.
type target struct {
	origin, hostHash              string
	app                           access.App
	healthPath, loginCallbackPath string
	// mayProbe means that anonymous callers may have the sidecar probe the app's health.
	mayProbe bool
	// wantsScript means that the app's pages get the script that detects input.
	wantsScript bool
}

// host returns the public host, with its port unless that is 443.
func (t target) host() string { return strings.TrimPrefix(t.origin, "https://") }

func (p *policy) targetAt(origin string) target {
	hostHash := access.HostHashAt(origin)
	e, known := p.Endpoints[hostHash]
	return target{
		origin: origin, hostHash: hostHash, app: e.App, healthPath: e.HealthPath, loginCallbackPath: e.LoginCallbackPath,
		mayProbe: known && e.IsListedHTTP(), wantsScript: p.Sleep != nil && !e.NoScript,
	}
}

// resolveTarget picks the target by the Host header. Forging that gains nothing: grants and sessions are bound to the origin.
func resolveTarget(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	t := scope.policy.targetAt(scope.policy.originFor(r.Host))
	if t.app.Port == 0 && !naming.MayBeHost(t.host()) {
		scope.policy.show(w, r, pageNotPublic)
		return false
	}
	scope.target = t
	return true
}

type tokenAuthenticator struct {
	keys     keyCache
	policies *policyStore
	log      *slog.Logger
	logLimit *rate.Limiter
}

// authenticate identifies a caller who sent a token. A bad token is refused even with a valid cookie, so the program notices.
func (a *tokenAuthenticator) authenticate(w http.ResponseWriter, r *http.Request, scope *requestScope, client *loginClient) bool {
	presented := r.Header.Get(access.TokenHeader)
	return presented == "" || a.verify(w, r, scope, client, presented)
}

func (a *tokenAuthenticator) verify(w http.ResponseWriter, r *http.Request, scope *requestScope, client *loginClient, presented string) bool {
	key := verifiedKey{scope.origin, presented}
	keys := a.keys.load(client, keysMaxAge)
	token, err := keys.verify(key)
	if errors.Is(err, jose.ErrJWKSKidNotFound) {
		keys = a.keys.load(client, keysMinInterval)
		token, err = keys.verify(key)
	}
	if errors.Is(err, jwt.ErrInvalidAudience) {
		// The policy lists no origin for a tunnel, whose URL can have another port than HTTPSPort while its route is being replaced.
		token, err = keys.verify(verifiedKey{httpsOrigin(web.SplitHost(r.Host)), presented})
	}
	switch {
	case errors.Is(err, jose.ErrJWKSKidNotFound) && keys.err != nil:
		scope.policy.show(w, r, logFailure(a.log, "fetch the login service's keys", scope.origin+"/", keys.err))
		return false
	case err != nil:
		a.logRefusal(scope, refusalCause(err))
		scope.policy.challenge(w, r, scope.policy.pageNeedsToken(scope.origin, refusalCause(err)))
		return false
	}
	// A connection may outlast its token, but not the maximum age of a browser's session.
	since := time.Now()
	if token.AuthTime != 0 && token.AuthTime < since.Unix() {
		since = time.Unix(token.AuthTime, 0)
	}
	scope.byToken = true
	scope.session = session{Login: access.Login{Identity: token.Identity}, expiry: since.Add(scope.policy.maxSessionAge())}
	if !scope.policy.Admits(token.Identity, scope.hostHash) {
		scope.policy = a.policies.Extend(scope.policy, token.Identity, token.Decision)
		scope.target = scope.policy.targetAt(scope.origin)
	}
	return true
}

// logRefusal is rate-limited, because anyone can send a flood of bad tokens.
func (a *tokenAuthenticator) logRefusal(scope *requestScope, cause string) {
	message := "Token refused"
	if scope.User != "" && !scope.byToken {
		message = "Session refused"
	}
	if a.logLimit.Allow() {
		a.log.Info(message, "user", scope.User, "origin", fmt.Sprintf("%.300s", scope.origin), "cause", cause)
	}
}

func refusalCause(err error) string {
	if offset, wrongClock := errors.AsType[clockOffset](err); wrongClock {
		return "The token looks expired, because " + offset.Error() + ". An admin has to correct the clock."
	}
	switch {
	case errors.Is(err, jwt.ErrExpired):
		return "The token has expired."
	case errors.Is(err, jwt.ErrInvalidAudience):
		return "The token is for another host."
	case errors.Is(err, access.ErrWrongType):
		return "It is not a token for an endpoint."
	}
	return "The token is not from the login service, or has been altered. The header holds it alone, with no word before it."
}

// authenticateCookie identifies a caller who sent no token. An anonymous caller gets the app's health, a login or a 401.
func authenticateCookie(w http.ResponseWriter, r *http.Request, scope *requestScope,
	cookies cookieStore, apps http.RoundTripper, startLogin handlerFunc) bool {
	if scope.byToken {
		return true
	}
	switch who, loggedIn := cookies.check(r, scope); {
	case loggedIn:
		scope.session = who
		return true
	case isHealthCheck(r, scope.target):
		// The app gets only the path, and the caller gets only the status code.
		web.WriteStatus(w, probe(r.Context(), 10*time.Second, apps, scope.app, "", r.URL.Path))
	case web.IsNavigation(r):
		startLogin(w, r, scope)
	case web.IsFormPost(r) && scope.isFromWorkspace(r):
		scope.policy.challenge(w, r, pageFormNotSent(scope.origin))
	case web.IsFormPost(r):
		// A browser sends no session with another site's form, so a login would not help.
		scope.policy.show(w, r, pageCrossSite(r, scope.origin))
	default:
		page := pageNotLoggedIn(scope.origin + "/")
		page.Text += " " + scope.policy.tokenHelp(scope.origin)
		scope.policy.challenge(w, r, page)
	}
	return false
}

func authorise(w http.ResponseWriter, r *http.Request, scope *requestScope,
	logRefusal func(*requestScope, string), startLogin handlerFunc) bool {
	if scope.policy.Admits(scope.Identity, scope.hostHash) {
		return true
	}
	if isBlocked, _ := scope.policy.BlockOf(scope.Identity); isBlocked {
		logRefusal(scope, "An admin has blocked the user, or did so after this login.")
	} else if scope.byToken {
		logRefusal(scope, "The policy does not name its holder.")
	}
	// The holder of a link keeps their cookie. Without it, a reload would send someone with no account to the identity provider.
	if !scope.byToken && scope.Link == "" {
		web.SetCookie(w, access.SessionCookie, "", 0)
	}
	switch {
	case !web.IsNavigation(r) || scope.byToken:
		scope.policy.refuse(w, r, scope.policy.pageNotShared(scope.Identity, scope.origin, "/"))
	case scope.Link != "":
		scope.policy.refuse(w, r, pageLinkEndedWithLogin(w, r, scope.origin))
	default:
		// The login service may know of another group of this user, or of a policy that has not arrived yet.
		startLogin(w, r, scope)
	}
	return false
}

// renewingCookie marks a browser that has just tried to renew its session. If that fails, the old session stays in use.
const renewingCookie = access.CookiePrefix + "renewing"

// refreshSession renews a session, and copies it to the workspace's other hosts, at a page load, when a redirect is harmless.
func refreshSession(w http.ResponseWriter, r *http.Request, scope *requestScope,
	sessions *sessions, client *loginClient, renew handlerFunc) bool {
	if !web.IsPageLoad(r) || scope.byToken || scope.Link != "" {
		return true
	}
	lifetime := scope.policy.sessionLifetime()
	// A sign-out that the policy does not list is kept in memory, so a session from before this process started may have ended.
	predatesStart := scope.Browser != "" && scope.Since < sessions.startedAt.UnixMilli()
	// A session that is merely ageing can wait for a page whose URL the login would not lose.
	isAgeing := time.Until(scope.expiry) < lifetime/2 && len(r.URL.RequestURI()) <= web.MaxKeptPath
	if (predatesStart || isAgeing) && web.Cookie(r, renewingCookie) == "" {
		web.SetCookie(w, renewingCookie, "1", min(lifetime/8, 5*time.Minute))
		if client.isUp(r.Context()) {
			if predatesStart {
				web.SetCookie(w, access.SessionCookie, "", 0)
			}
			renew(w, r, scope)
			return false
		}
	}
	mayJoin := web.RunsScripts(r) && access.IsShortPath(r.URL.RequestURI()) && scope.isFromWorkspace(r) && web.Cookie(r, joiningCookie) != scope.policy.originsDigest()
	if mayJoin && len(originsToJoin(scope, scope.session, sessions)) > 0 {
		redirect(w, scope.origin+access.CallbackPath+"?"+url.Values{access.ParamReturn: {r.URL.RequestURI()}}.Encode())
		return false
	}
	return true
}
