package sidecar

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	attemptType = "workspace-attempt+jwt"
	// Browsers drop a cookie over 4096 bytes.
	maxCookieValue = 3900
)

// attempts are kept by their challenge, so that several tabs can log in at once.
var attempts = web.Jar{Prefix: access.CookiePrefix + "attempt-", Budget: 5000}

var errStale = errors.New("the login has expired, or is another browser's")

// attempt is a login in progress. Only the browser that started it has the secret.
type attempt struct {
	Secret string `json:"secret"`
	// ReturnTo is empty if nobody is looking.
	ReturnTo string `json:"returnTo"`
}

// beginAttempt binds what follows to this browser.
func (s *state) beginAttempt(w http.ResponseWriter, r *http.Request, origin, returnTo string) (access.Request, error) {
	a, expiry := attempt{Secret: rand.Text(), ReturnTo: returnTo}, time.Now().Add(access.AttemptLifetime)
	token, err := access.Sign(s.signingKey(), attemptType, origin, expiry, a)
	if len(token) > maxCookieValue {
		return s.beginAttempt(w, r, origin, "/")
	}
	asked := access.Request{Origin: origin, Challenge: access.Digest(a.Secret), Return: returnTo}
	attempts.Set(w, r, asked.Challenge, token, access.AttemptLifetime)
	return asked, err
}

func (s *state) startLogin(w http.ResponseWriter, r *http.Request, origin string) {
	asked, err := s.beginAttempt(w, r, origin, access.SafePath(r.URL.RequestURI()))
	if err != nil {
		s.fail(w, r, "start a login", origin+"/", err)
		return
	}
	switch {
	case web.IsFrame(r):
		web.Redirect(w, s.frameLoginURL(r, asked))
	case web.RunsScripts(r):
		s.show(w, r, pageLeave(asked.Return, s.loginURL(asked, ""), s.frameLoginURL(r, asked)))
	default:
		web.Redirect(w, s.loginURL(asked, ""))
	}
}

// followLink leaves a link's secret to the login service, which knows of a new one before we do, and keeps the record.
func (s *state) followLink(w http.ResponseWriter, r *http.Request, t target) {
	query := r.URL.Query()
	returnTo := access.SafePath(query.Get(access.ParamReturn))
	// Someone with access of their own keeps their name.
	if who, loggedIn := s.session(r, t.origin); loggedIn && who.Link == "" && s.Admits(who.Identity, t.hostHash) {
		web.Redirect(w, t.origin+returnTo)
	} else if asked, err := s.beginAttempt(w, r, t.origin, returnTo); err != nil {
		s.fail(w, r, "start a login", t.origin+r.URL.RequestURI(), err)
	} else {
		web.Redirect(w, s.loginURL(asked, "")+"&"+url.Values{access.ParamLink: {query.Get(access.ParamToken)}}.Encode())
	}
}

// frameLoginURL never leads to the provider, which shows nothing in a frame.
func (s *state) frameLoginURL(r *http.Request, asked access.Request) string {
	if parent := referrer(r); parent != asked.Origin && slices.Contains(s.Origins, parent) {
		return vouchURL(parent, asked)
	}
	return s.loginURL(asked, access.PromptNone)
}

// loginURL asks for a word of the provider that leaves half the lifetime, or the next page load would renew it.
func (s *state) loginURL(asked access.Request, prompt access.Prompt) string {
	if asked.MaxAge = lifetimeOf(&s.Policy); prompt != access.PromptNone {
		asked.MaxAge /= 2
	}
	return s.LoginURL + access.StartPath + "?" + asked.Query(prompt)
}

func (s *state) finishLogin(w http.ResponseWriter, r *http.Request, t target) {
	query := r.URL.Query()
	challenge := query.Get(access.ParamChallenge)
	a, _, err := access.Verify[attempt](attempts.Get(r, challenge), s.key, attemptType, t.origin)
	if err != nil {
		s.goOnWithout(w, r, t, access.SafePath(query.Get(access.ParamReturn)))
		return
	}
	address := t.origin + access.SafePath(a.ReturnTo)

	var who session
	switch {
	case query.Has(access.ParamGrant):
		s, who, err = s.redeemGrant(r, t.origin, access.Digest(a.Secret))
	case query.Has(paramVoucher):
		who, err = s.redeemVoucher(r, t.origin, access.Digest(a.Secret))
	default:
		attempts.Delete(w, challenge)
		s.show(w, r, pageNotLoggedIn(address))
		return
	}
	if errors.Is(err, errStale) {
		s.goOnWithout(w, r, t, access.SafePath(a.ReturnTo))
		return
	} else if err != nil {
		s.fail(w, r, "fetch the login service's keys", address, err)
		return
	}
	attempts.Delete(w, challenge)
	if !s.Admits(who.Identity, t.hostHash) {
		s.show(w, r, s.pageNotShared(who.Identity, address))
		return
	}
	s.arrive(w, r, t.origin, who, a.ReturnTo)
}

// redeemGrant also returns the state to go on with, since the grant may bring news.
func (s *state) redeemGrant(r *http.Request, origin, challenge string) (*state, session, error) {
	keys, err := s.fetchKeys(r.Context())
	if err != nil {
		return s, session{}, err
	}
	grant, _, err := access.Verify[access.Grant](r.URL.Query().Get(access.ParamGrant), keys, access.AgedGrantType, origin, access.LegacyGrantType)
	if err != nil || grant.Challenge != challenge {
		return s, session{}, errStale
	}
	now := time.Now()
	who := newSession(grant, &s.Policy, now)
	if !now.Before(who.expiry) {
		return s, session{}, errStale
	}
	if s = s.heed(who.Identity, received(grant.Decision)); s.Admits(who.Identity, access.HostHashAt(origin)) {
		// That renews the connections that the browser has open.
		s.ledger.resume(who, &s.Policy, now, true)
	}
	return s, who, nil
}

// goOnWithout ends a login that has gone stale: after Back, or in one of many tabs. Another may have succeeded.
func (s *state) goOnWithout(w http.ResponseWriter, r *http.Request, t target, returnTo string) {
	switch _, loggedIn := s.session(r, t.origin); {
	case !loggedIn:
		s.show(w, r, pageStaleLogin(t.origin+returnTo))
	case s.isOwn(r, t.origin):
		s.arrive(w, r, t.origin, s.presented(r, t.origin), returnTo)
	default:
		// Through a page of ours, another site's link would reach the app as the app's own request.
		web.Redirect(w, t.origin+returnTo)
	}
}

// arrive gives a browser its session, and on the way to its page that of the workspace's other hosts too.
func (s *state) arrive(w http.ResponseWriter, r *http.Request, origin string, who session, returnTo string) {
	switch err := s.saveSession(w, origin, who); {
	case err != nil:
		s.fail(w, r, "start a session", origin+"/", err)
	case returnTo == "":
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusNoContent)
	case web.RunsScripts(r):
		web.SetCookie(w, joiningCookie, s.originsDigest(), joinAgain)
		s.show(w, r, pageArrive(origin, returnTo, s.toJoin(origin, who)))
	default:
		// With the origin in front, a path such as //other.example stays a path.
		web.Redirect(w, origin+returnTo)
	}
}
