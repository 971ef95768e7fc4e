package sidecar

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func newSigningKey(t *testing.T) jose.JSONWebKey {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	return jose.JSONWebKey{Key: private, KeyID: "1"}
}

func TestLogin(t *testing.T) {
	published := newSigningKey(t)
	keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{published.Public()}})
	check(t, err)

	type login struct {
		path, audience string
		grant          access.Grant
		signer         jose.JSONWebKey
		lifetime       time.Duration
		otherBrowser   bool
		keysStatus     int
	}
	for _, tc := range []struct {
		name     string
		change   func(*login)
		status   int
		location string
	}{
		{"right", func(*login) {}, 302, ideOrigin + "/deep?a=b"},
		{"path like a host", func(l *login) { l.path = "//other.example" }, 302, ideOrigin + "//other.example"},
		{"path too long for a cookie", func(l *login) { l.path = "/" + strings.Repeat("x", 4000) }, 302, ideOrigin + "/"},
		{"not on the list", func(l *login) { l.grant.Identity = guest }, 403, ""},
		{"grant for another host", func(l *login) { l.audience = previewOrigin }, 403, ""},
		{"grant for another browser", func(l *login) { l.grant.Challenge = access.Digest("other") }, 403, ""},
		{"grant in another browser", func(l *login) { l.otherBrowser = true }, 403, ""},
		{"expired", func(l *login) { l.lifetime = -time.Minute }, 403, ""},
		{"by another key", func(l *login) { l.signer = newSigningKey(t) }, 403, ""},
		{"no keys", func(l *login) { l.keysStatus = 503 }, 502, ""},
	} {
		l := login{path: "/deep?a=b", audience: ideOrigin, grant: access.Grant{Identity: ana}, signer: published, lifetime: time.Minute, keysStatus: 200}
		tc.change(&l)
		s := testState()
		s.client = &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) { return respond(l.keysStatus, string(keys)), nil })}

		started := httptest.NewRecorder()
		s.startLogin(started, newRequest("GET", ideOrigin+l.path), ideOrigin)
		start, err := url.Parse(started.Header().Get("Location"))
		check(t, err)
		challenge := start.Query().Get(access.ParamChallenge)
		equal(t, tc.name, start.String(), s.LoginURL+"/start?challenge="+challenge+"&origin="+url.QueryEscape(ideOrigin))

		if l.grant.Challenge == "" {
			l.grant.Challenge = challenge
		}
		grant, err := access.Sign(jose.SigningKey{Algorithm: access.GrantAlgorithm, Key: l.signer}, access.GrantType, l.audience, time.Now().Add(l.lifetime), l.grant)
		check(t, err)
		callback, finished := newRequest("GET", access.CallbackPath+"?challenge="+challenge+"&grant="+grant), httptest.NewRecorder()
		if !l.otherBrowser {
			callback.AddCookie(started.Result().Cookies()[0])
		}
		s.finishLogin(finished, callback, ide)
		equal(t, tc.name, finished.Code, tc.status)
		equal(t, tc.name, finished.Header().Get("Location"), tc.location)

		next := newRequest("GET", "/")
		for _, cookie := range finished.Result().Cookies() {
			next.AddCookie(cookie)
		}
		_, loggedIn := s.session(next, ideOrigin)
		equal(t, tc.name+" gives a session", loggedIn, tc.status == http.StatusFound)
	}
}
