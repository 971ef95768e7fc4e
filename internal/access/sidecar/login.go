package sidecar

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

const (
	// attemptCookie is followed by the challenge, so that several tabs can log in at once.
	attemptCookie = access.CookiePrefix + "attempt-"

	attemptType = "workspace-attempt+jwt"

	// Browsers drop a cookie over 4096 bytes.
	maxCookieValue = 3900
	maxKeysBytes   = 1 << 20
)

// attempt is a login in progress. Only the browser that started it has the secret.
type attempt struct {
	Secret   string `json:"secret"`
	ReturnTo string `json:"returnTo"`
}

func (s *state) startLogin(w http.ResponseWriter, r *http.Request, origin string) {
	a := attempt{Secret: rand.Text(), ReturnTo: r.URL.RequestURI()}
	expiry := time.Now().Add(access.AttemptLifetime)
	token, err := access.Sign(s.signingKey(), attemptType, origin, expiry, a)
	if len(token) > maxCookieValue || !strings.HasPrefix(a.ReturnTo, "/") {
		a.ReturnTo = "/"
		token, err = access.Sign(s.signingKey(), attemptType, origin, expiry, a)
	}
	if err != nil {
		s.fail(w, "start a login", err)
		return
	}
	challenge := access.Digest(a.Secret)
	web.SetAttemptCookie(w, r, attemptCookie, challenge, token)
	web.Redirect(w, s.LoginURL+access.StartPath+"?"+url.Values{access.ParamOrigin: {origin}, access.ParamChallenge: {challenge}}.Encode())
}

func (s *state) finishLogin(w http.ResponseWriter, r *http.Request, t target) {
	challenge := r.URL.Query().Get(access.ParamChallenge)
	cookie, err := r.Cookie(attemptCookie + challenge)
	if err != nil {
		pageStaleLogin.Write(w)
		return
	}
	a, _, err := access.Verify[attempt](cookie.Value, s.key, attemptType, t.origin)
	if err != nil {
		pageStaleLogin.Write(w)
		return
	}
	keys, err := s.fetchKeys(r.Context())
	if err != nil {
		s.fail(w, "fetch the login service's keys", err)
		return
	}
	grant, _, err := access.Verify[access.Grant](r.URL.Query().Get(access.ParamGrant), keys, access.GrantType, t.origin)
	if err != nil || grant.Challenge != access.Digest(a.Secret) {
		pageStaleLogin.Write(w)
		return
	}
	web.SetCookie(w, cookie.Name, "", 0)
	if !s.Admits(grant.Identity, t.hostHash) {
		pageNotShared(grant.Identity).Write(w)
		return
	}

	if err := s.startSession(w, t.origin, grant.Identity); err != nil {
		s.fail(w, "start a session", err)
		return
	}
	// With the origin in front, a path such as //other.example stays a path.
	web.Redirect(w, t.origin+a.ReturnTo)
}

// fetchKeys asks at every login, so a key that has been withdrawn is never trusted from a cache.
func (s *state) fetchKeys(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.KeysURL, nil)
	if err != nil {
		return keys, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return keys, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return keys, fmt.Errorf("%s answered %s", s.KeysURL, response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&keys)
	return keys, err
}
