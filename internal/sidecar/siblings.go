package sidecar

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Cookies are bound to one host, so one of the workspace's hosts vouches for a browser to another:
//
//	second/join  ->  first/vouch  ->  second/callback
//
// The voucher travels only in a redirect. Only a CORS request could show that to the first host's app, so those get none.
const (
	joinPath     = "/.workspace-routing/join"
	vouchPath    = "/.workspace-routing/vouch"
	paramVoucher = "voucher"
	voucherType  = "workspace-voucher+jwt"
)

type voucher struct {
	Session   session `json:"session"`
	Challenge string  `json:"challenge"`
}

// joiningCookie has the digest of the hosts that a browser has just tried to join, so that one that fails is not tried at every page load.
const (
	joiningCookie = access.CookiePrefix + "joining"
	joinAgain     = 2 * time.Minute
)

// toJoin returns the origins under the same suffix that a person may open and has no session at.
func (s *state) toJoin(origin string, who session) []string {
	_, suffix, _ := strings.Cut(origin, ".")
	return slices.DeleteFunc(slices.Clone(s.Origins), func(other string) bool {
		_, its, _ := strings.Cut(other, ".")
		return its != suffix || other == origin || !s.ledger.lacks(who, other) || !s.Admits(who.Identity, access.HostHashAt(other))
	})
}

func (s *state) originsDigest() string { return access.Digest(strings.Join(s.Origins, " ")) }

func joinURL(origin, from string) string {
	return origin + joinPath + "?" + url.Values{access.ParamOrigin: {from}}.Encode()
}

func vouchURL(from string, asked access.Request) string {
	return from + vouchPath + "?" + asked.Query("")
}

// join starts a login that nobody sees.
func (s *state) join(w http.ResponseWriter, r *http.Request, t target) {
	from := r.URL.Query().Get(access.ParamOrigin)
	if !slices.Contains(s.Origins, from) {
		s.show(w, r, pageForged(t.origin+"/"))
		return
	}
	if asked, err := s.beginAttempt(w, r, t.origin, ""); err != nil {
		s.fail(w, r, "start a login", t.origin+"/", err)
	} else {
		web.Redirect(w, vouchURL(from, asked))
	}
}

// vouch passes this host's session on to another, or else leaves that to the login service.
func (s *state) vouch(w http.ResponseWriter, r *http.Request, t target) {
	asked, _ := access.ReadRequest(r.URL.Query())
	who, loggedIn := s.session(r, t.origin)
	loggedIn = loggedIn && r.Header.Get("Sec-Fetch-Mode") != "cors"
	// An origin that we do not know may be that of a new endpoint.
	if !slices.Contains(s.Origins, asked.Origin) || !loggedIn || who.AuthTime == 0 || !s.Admits(who.Identity, access.HostHashAt(asked.Origin)) {
		web.Redirect(w, s.loginURL(asked, access.PromptNone))
		return
	}
	if token, err := access.Sign(s.signingKey(), voucherType, asked.Origin, time.Now().Add(time.Minute), voucher{s.presented(r, t.origin), asked.Challenge}); err != nil {
		s.fail(w, r, "pass a session on", asked.Origin+"/", err)
	} else {
		web.Redirect(w, asked.Callback(paramVoucher, token))
	}
}

func (s *state) redeemVoucher(r *http.Request, origin, challenge string) (session, error) {
	v, _, err := access.Verify[voucher](r.URL.Query().Get(paramVoucher), s.key, voucherType, origin)
	if err != nil || v.Challenge != challenge {
		return session{}, errStale
	}
	return v.Session, nil
}
