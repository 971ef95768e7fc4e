package sidecar

import (
	"net/http"
	"net/url"
	"strings"
	"time"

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
