package login

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const loginOrigin = "https://login.example.com"

func keysDirectory(t *testing.T) string {
	directory := t.TempDir()
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(directory, "1.pem"), key, 0o600))
	return directory
}

func newKeyring(t *testing.T) keyring {
	keys, err := readKeys(keysDirectory(t))
	check(t, err)
	return keys
}

func requestWith(cookies ...*http.Cookie) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	for _, cookie := range cookies {
		r.AddCookie(cookie)
	}
	return r
}

func TestLoginState(t *testing.T) {
	ours, others := newKeyring(t), newKeyring(t)
	for _, tc := range []struct {
		name   string
		reader codec
		after  time.Duration
		// verifier replaces that in the cookie.
		verifier string
		// readable means that the request can still be read.
		valid, readable bool
	}{
		{name: "right", reader: codec{loginOrigin, ours}, after: access.AttemptLifetime - time.Second, valid: true, readable: true},
		{name: "a new key signs", reader: codec{loginOrigin, slices.Concat(others, ours)}, valid: true, readable: true},
		{name: "expired", reader: codec{loginOrigin, ours}, after: access.AttemptLifetime + time.Second, readable: true},
		{name: "another login's cookie", reader: codec{loginOrigin, ours}, verifier: "other", readable: true},
		{name: "key withdrawn", reader: codec{loginOrigin, others}},
		{name: "another service", reader: codec{"https://other.example", ours}},
	} {
		synctest.Test(t, func(t *testing.T) {
			saved, taken := httptest.NewRecorder(), httptest.NewRecorder()
			begun, err := codec{loginOrigin, ours}.newLoginState(saved, requestWith(), asked, "")
			check(t, err)
			_, err = jose.ParseSignedCompact(begun.encrypted, []jose.SignatureAlgorithm{access.GrantAlgorithm})
			equal(t, "the provider can read the state", err == nil, false)
			time.Sleep(tc.after)
			cookie := saved.Result().Cookies()[0]
			if tc.verifier != "" {
				cookie.Value = tc.verifier
			}
			ended, valid := tc.reader.consumeLoginState(taken, requestWith(cookie), begun.encrypted)
			equal(t, tc.name, []bool{valid, ended.Request == asked}, []bool{tc.valid, tc.readable})
			if valid {
				equal(t, tc.name, []string{ended.Nonce, ended.verifier}, []string{begun.Nonce, begun.verifier})
				equal(t, tc.name+": the cookie's age", taken.Result().Cookies()[0].MaxAge, -1)
			}
		})
	}
}

func TestSession(t *testing.T) {
	ours := codec{loginOrigin, newKeyring(t)}
	synctest.Test(t, func(t *testing.T) {
		saved := httptest.NewRecorder()
		check(t, ours.writeSession(saved, session{Identity: access.Identity{User: "ana"}, AuthTime: time.Now().Unix()}, time.Hour, time.Hour))
		r := requestWith(saved.Result().Cookies()...)
		grant, err := access.Sign(ours.keys.signer(), access.LegacyGrantType, loginOrigin, time.Now().Add(time.Hour), *ours.readSession(r, time.Hour))
		check(t, err)
		time.Sleep(59 * time.Minute)
		equal(t, "in time", ours.readSession(r, time.Hour).User, "ana")
		equal(t, "under a shorter lifetime", ours.readSession(r, 59*time.Minute), nil)
		equal(t, "by another key", codec{loginOrigin, newKeyring(t)}.readSession(r, time.Hour), nil)
		equal(t, "a grant in its place", ours.readSession(requestWith(&http.Cookie{Name: sessionCookie, Value: grant}), time.Hour), nil)
		time.Sleep(2 * time.Minute)
		equal(t, "late, under a longer lifetime", ours.readSession(r, 2*time.Hour), nil)
	})
}
