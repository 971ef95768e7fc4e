package sidecar

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	attemptType = "workspace-attempt+jwt"
	// paramLogIn makes web.ResumePath start a login that returns to it. Its value is empty, or access.PromptRenew.
	paramLogIn = "login"
)

// attempts has one cookie for each login in progress, named by its challenge, so that several tabs can log in at once.
// A login to a long path has a second one; see web.ResumePath.
var attempts = web.Jar{Prefix: access.CookiePrefix + "attempt-", Budget: 5000}

var errStale = errors.New("the login has expired, or was started in another browser")

// attempt is a login in progress. Only the browser that started it has the secret.
type attempt struct {
	Secret string `json:"secret"`
	// ReturnTo is the path to open afterwards. It is empty for a background login.
	ReturnTo string `json:"returnTo"`
	// IsRenewal means that the login service may return without a grant, in place of sending the person to the identity provider.
	IsRenewal bool `json:"renewal,omitempty"`
}

// loginFlow has the handlers that give a browser a session, from a grant or from a voucher.
type loginFlow struct {
	cookies  cookieStore
	client   *loginClient
	policies *policyStore
	log      *slog.Logger
}

// beginAttempt sets the cookie that binds a login to this browser. returnTo has to be a short path.
func (f loginFlow) beginAttempt(w http.ResponseWriter, r *http.Request, origin, returnTo string, prompt access.Prompt) (access.Request, error) {
	a := attempt{Secret: rand.Text(), ReturnTo: returnTo, IsRenewal: prompt == access.PromptRenew}
	token, err := access.Sign(f.cookies.signingKey(), attemptType, origin, time.Now().Add(access.AttemptLifetime), a)
	request := access.Request{Origin: origin, Challenge: access.Digest(a.Secret), Return: returnTo}
	attempts.Set(w, r, request.Challenge, token, access.AttemptLifetime)
	return request, err
}

// start begins a login that returns to the request's URL.
func (f loginFlow) start(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	f.startWith(w, r, scope, "")
}

// renew is start for a browser whose session is still valid.
func (f loginFlow) renew(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	f.startWith(w, r, scope, access.PromptRenew)
}

func (f loginFlow) startWith(w http.ResponseWriter, r *http.Request, scope *requestScope, prompt access.Prompt) {
	if path := access.SafePath(r.URL.RequestURI()); access.IsShortPath(path) {
		f.startFor(w, r, scope, path, prompt)
	} else {
		redirect(w, scope.origin+loginPathFor(attempts.KeepPath(w, r, path), prompt))
	}
}

// loginPathFor returns the path that starts a login, for a path that KeepPath has returned. The login returns to the latter.
func loginPathFor(kept string, prompt access.Prompt) string {
	if kept == web.ResumePath {
		return kept + "?" + paramLogIn + "=" + string(prompt)
	}
	return kept + "&" + paramLogIn + "=" + string(prompt)
}

// resume serves both ends of a login to a kept path. Another site cannot use it to choose where a login leads, because it
// does not know the ID of the path's cookie.
func (f loginFlow) resume(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	_, loggedIn := f.cookies.check(r, scope)
	switch query := r.URL.Query(); {
	case query.Get(paramLogIn) == string(access.PromptRenew):
		f.startFor(w, r, scope, web.ResumePathIn(r), access.PromptRenew)
	// After a sign-out the path has to stay under its ID until the next login has ended, since its fragment is saved under that.
	case query.Has(paramLogIn) || !loggedIn && web.RunsScripts(r):
		f.startFor(w, r, scope, web.ResumePathIn(r), "")
	case !attempts.Resume(w, r, scope.origin):
		scope.policy.show(w, r, web.PagePathNotKept(scope.origin))
	}
}

func (f loginFlow) startFor(w http.ResponseWriter, r *http.Request, scope *requestScope, returnTo string, prompt access.Prompt) {
	policy := scope.policy
	switch request, err := f.beginAttempt(w, r, scope.origin, returnTo, prompt); {
	case err != nil:
		policy.show(w, r, logFailure(f.log, "start a login", scope.origin+"/", err))
	case web.IsFrame(r):
		redirect(w, policy.frameLoginURL(r, request))
	case web.RunsScripts(r):
		policy.show(w, r, web.PageStartLogin(request.Return, policy.loginURL(request, prompt), policy.frameLoginURL(r, request)))
	default:
		redirect(w, policy.loginURL(request, prompt))
	}
}

// followLink passes a share link's secret to the login service, which knows a new link before the policy does, and logs its use.
func (f loginFlow) followLink(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	query := r.URL.Query()
	returnTo := access.SafePath(query.Get(access.ParamReturn))
	// A user who has access without the link keeps their own identity.
	if who, loggedIn := f.cookies.check(r, scope); loggedIn && who.Link == "" && scope.policy.Admits(who.Identity, scope.hostHash) {
		if len(returnTo) > web.MaxKeptPath {
			returnTo = web.ResumePath
		}
		redirect(w, scope.origin+returnTo)
	} else if !access.IsShortPath(returnTo) {
		query.Set(access.ParamReturn, attempts.KeepPath(w, r, returnTo))
		redirect(w, scope.origin+access.LinkPath+"?"+query.Encode())
	} else if request, err := f.beginAttempt(w, r, scope.origin, returnTo, ""); err != nil {
		scope.policy.show(w, r, logFailure(f.log, "start a login", scope.origin+r.URL.RequestURI(), err))
	} else {
		redirect(w, scope.policy.loginURL(request, "")+"&"+url.Values{access.ParamLink: {query.Get(access.ParamToken)}}.Encode())
	}
}

// frameLoginURL never leads to the identity provider, whose pages refuse to be framed.
func (p *policy) frameLoginURL(r *http.Request, request access.Request) string {
	if parent := referrerOrigin(r); parent != request.Origin && slices.Contains(p.Origins, parent) {
		return vouchURL(parent, request)
	}
	return p.loginURL(request, access.PromptNone)
}

// loginURL asks for an auth_time no older than half the session's lifetime, because an older session is renewed at the next page
// load. A frame cannot show the identity provider, so with PromptNone the whole lifetime is accepted.
func (p *policy) loginURL(request access.Request, prompt access.Prompt) string {
	request.MaxAge = p.sessionLifetime()
	if prompt != access.PromptNone {
		request.MaxAge /= 2
	}
	return p.LoginURL + access.StartPath + "?" + request.Query(prompt)
}

func (f loginFlow) finish(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	query := r.URL.Query()
	challenge := query.Get(access.ParamChallenge)
	a, _, err := access.Verify[attempt](attempts.Get(r, challenge), f.cookies.key, attemptType, scope.origin)
	if query.Get(access.ParamReturn) == notSharedReturn && !query.Has(access.ParamGrant) {
		scope.policy.show(w, r, pageFrameNotShared(scope.origin+access.SafePath(a.ReturnTo)))
		return
	} else if err != nil {
		f.finishStale(w, r, scope, access.ShortPath(query.Get(access.ParamReturn)))
		return
	}
	address := scope.origin + access.SafePath(a.ReturnTo)

	var who session
	switch {
	case query.Has(access.ParamGrant):
		who, err = f.redeemGrant(r, scope, access.Digest(a.Secret))
	case query.Has(paramVoucher):
		who, err = f.redeemVoucher(r, scope.origin, access.Digest(a.Secret))
	default:
		attempts.Delete(w, challenge)
		// A renewal ends here if the identity provider is down or would ask for a password, and the session then stays as it is.
		if _, loggedIn := f.cookies.check(r, scope); loggedIn && web.IsPageLoad(r) {
			f.issueSession(w, r, scope, f.cookies.decode(r, scope.origin), a.ReturnTo)
		} else if a.IsRenewal && web.IsPageLoad(r) {
			// The session was from before a restart, and has been dropped.
			f.startFor(w, r, scope, a.ReturnTo, "")
		} else {
			scope.policy.show(w, r, pageNotLoggedIn(address))
		}
		return
	}
	if offset, wrongClock := errors.AsType[clockOffset](err); wrongClock {
		f.log.Error("Nobody can log in until the clock is corrected", "err", err)
		scope.policy.show(w, r, pageWrongClock(address, offset))
		return
	} else if errors.Is(err, errStale) || scope.policy.hasSignedOut(who.Browser) {
		f.finishStale(w, r, scope, access.SafePath(a.ReturnTo))
		return
	} else if err != nil {
		scope.policy.show(w, r, logFailure(f.log, "fetch the login service's keys", address, err))
		return
	}
	attempts.Delete(w, challenge)
	if !scope.policy.Admits(who.Identity, scope.hostHash) {
		scope.policy.show(w, r, scope.policy.pageNotShared(who.Identity, scope.origin, access.SafePath(a.ReturnTo)))
		return
	}
	f.issueSession(w, r, scope, who, a.ReturnTo)
}

// redeemGrant verifies a grant. If the grant allows an app that the sidecar's policy does not allow yet, that is added.
func (f loginFlow) redeemGrant(r *http.Request, scope *requestScope, challenge string) (session, error) {
	keys, err := f.client.fetchKeys(r.Context())
	if err != nil {
		return session{}, err
	}
	token := r.URL.Query().Get(access.ParamGrant)
	grant, err := verifyWithLeeway[access.Grant](token, keys, access.AgedGrantType, scope.origin, access.LegacyGrantType)
	if _, wrongClock := errors.AsType[clockOffset](err); wrongClock {
		return session{}, err
	} else if err != nil || grant.Challenge != challenge {
		return session{}, errStale
	}
	now := time.Now()
	who := newSession(grant, scope.policy, now)
	if !now.Before(who.expiry) {
		return session{}, errStale
	}
	scope.policy = f.policies.Extend(scope.policy, who.Identity, keys.offset.usable(grant.Decision, now))
	if scope.policy.Admits(who.Identity, scope.hostHash) {
		// Open connections are checked against the browser's newest session, so this also keeps them open.
		f.cookies.sessions.Touch(who, scope.policy, now)
	}
	return who, nil
}

// finishStale handles an outdated callback, as after the Back button. Another tab may have logged in meanwhile.
func (f loginFlow) finishStale(w http.ResponseWriter, r *http.Request, scope *requestScope, returnTo string) {
	switch _, loggedIn := f.cookies.check(r, scope); {
	case !loggedIn && web.IsFrame(r):
		// Firefox sends no cookie in a frame that was redirected through another site, such as the login service's.
		scope.policy.show(w, r, pageNotLoggedIn(scope.origin+returnTo))
	case !loggedIn:
		scope.policy.show(w, r, pageStaleLogin(scope.origin+returnTo))
	case scope.isFromWorkspace(r):
		f.issueSession(w, r, scope, f.cookies.decode(r, scope.origin), returnTo)
	default:
		// issueSession's page continues by script, which would turn another site's link into a same-origin request to the app.
		redirect(w, scope.origin+returnTo)
	}
}

// issueSession sets the session cookie and continues to returnTo. A browser that runs scripts first gets a cookie for each of the
// workspace's other hosts; see joinPath.
func (f loginFlow) issueSession(w http.ResponseWriter, r *http.Request, scope *requestScope, who session, returnTo string) {
	switch err := f.cookies.save(w, scope, who); {
	case err != nil:
		scope.policy.show(w, r, logFailure(f.log, "start a session", scope.origin+"/", err))
	case returnTo == "":
		web.WriteStatus(w, http.StatusNoContent)
	case web.RunsScripts(r):
		web.SetCookie(w, joiningCookie, scope.policy.originsDigest(), joinRetryInterval)
		scope.policy.show(w, r, pageFinishLogin(scope.origin, returnTo, originsToJoin(scope, who, f.cookies.sessions)))
	default:
		// With the origin in front, a path such as //other.example cannot redirect to another host.
		redirect(w, scope.origin+returnTo)
	}
}
