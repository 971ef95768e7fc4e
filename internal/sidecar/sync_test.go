package sidecar

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// syncCall is a call of the controller, ready to be sent, or sent again.
type syncCall struct{ body, nonce string }

func sealCall(t *testing.T, key []byte, request access.SyncRequest) syncCall {
	body, err := access.Seal(key, request)
	check(t, err)
	return syncCall{body, request.Nonce}
}

func (c syncCall) sendTo(s *Sidecar) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "http://10.0.0.1:14180"+access.SyncPath, strings.NewReader(c.body))
	r.Header.Set(access.NonceHeader, c.nonce)
	s.ServeHTTP(w, r)
	return w
}

func (b *browser) poll() access.SyncResponse {
	response, err := access.Unseal[access.SyncResponse](key, sealCall(b.t, key, access.SyncRequest{ID: "1"}).sendTo(b.sidecar).Body.String())
	check(b.t, err)
	return response
}

func policyJSON(t *testing.T, change func(*access.Policy)) []byte {
	policy := testPolicy()
	change(&policy)
	text, err := json.Marshal(policy)
	check(t, err)
	return text
}

// push delivers a policy as the controller does, and returns the call that carried it.
func (b *browser) push(change func(*access.Policy)) syncCall {
	text := policyJSON(b.t, change)
	call := sealCall(b.t, key, access.SyncRequest{Nonce: b.poll().Nonce, Policy: text})
	equal(b.t, "the call's status", call.sendTo(b.sidecar).Code, http.StatusOK)
	equal(b.t, "the confirmed policy", b.poll().PolicyDigest, access.Digest(string(text)))
	b.sidecar.policies.Current().secret.client.http = keysClient(http.StatusOK)
	return call
}

func withAna(version int64) func(*access.Policy) {
	return func(p *access.Policy) { p.Version = version }
}

func withoutAna(version int64) func(*access.Policy) {
	return func(p *access.Policy) { p.Version, p.People.Users = version, nil }
}

func TestACallTakesEffectBeforeItIsConfirmed(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.open(ideOrigin + "/")
		isOpen := b.stream(ideOrigin)
		b.push(withoutAna(2))
		equal(t, "the connection is open", isOpen(), false)
		equal(t, "a request", askWithToken(b.sidecar, ideOrigin, tokenOf(t, ana, ideOrigin)).Code, http.StatusForbidden)
	})
}

func TestWhichPolicyWins(t *testing.T) {
	file := func(change func(*access.Policy)) func(*browser) { return func(b *browser) { b.updatePolicy(change) } }
	call := func(change func(*access.Policy)) func(*browser) { return func(b *browser) { b.push(change) } }
	setKey := func(key string) func(*browser) {
		return func(b *browser) {
			check(b.t, os.WriteFile(filepath.Join(b.sidecar.policies.directory, access.SessionKeyFile), []byte(key), 0o600))
			time.Sleep(2 * reloadInterval)
		}
	}
	silence := func(*browser) { time.Sleep(time.Hour) }
	for _, tc := range []struct {
		name     string
		steps    []func(*browser)
		admitted bool
	}{
		{"the file that the call replaced stays mounted", []func(*browser){file(withAna(1)), call(withoutAna(2)), silence}, false},
		{"a late file", []func(*browser){call(withoutAna(3)), file(withAna(2)), silence}, false},
		{"a late file after the right one", []func(*browser){call(withoutAna(3)), file(withoutAna(3)), file(withAna(2))}, false},
		{"a newer file", []func(*browser){call(withoutAna(3)), file(withAna(4))}, true},
		{"the controller falls silent", []func(*browser){file(withoutAna(1)), call(withAna(2)), silence}, true},
		{"a restore, by call", []func(*browser){call(withoutAna(9)), call(withAna(2))}, true},
		{"a file that follows a restore by call", []func(*browser){call(withAna(9)), call(withAna(2)), file(withoutAna(3))}, false},
		{"a restore where no call ever arrives", []func(*browser){file(withAna(9)), file(withoutAna(2))}, false},
		{"a controller of an earlier release", []func(*browser){call(withAna(9)), file(withoutAna(0))}, false},
		{"a new Secret", []func(*browser){call(withAna(9)), file(withoutAna(1)), setKey(strings.Repeat("n", minKeyLength))}, false},
		{"the files are unreadable for a while", []func(*browser){file(withAna(1)), call(withoutAna(2)), setKey(""), setKey(string(key))}, false},
	} {
		withBrowser(t, ana, func(b *browser) {
			for _, step := range tc.steps {
				step(b)
			}
			equal(t, tc.name, b.sidecar.policies.Current().policy.Admits(ana, ide.hostHash), tc.admitted)
		})
	}
}

func TestOnlyTheControllerChangesThePolicy(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		recorded := b.push(withAna(2))
		b.push(withoutAna(3))
		inForce := b.poll()
		request := access.SyncRequest{Nonce: inForce.Nonce, Policy: policyJSON(t, withAna(4))}
		response, err := access.Seal(key, access.SyncResponse{Nonce: inForce.Nonce})
		check(t, err)
		valid, large := sealCall(t, key, request), strings.Repeat("x", access.MaxSyncBytes+1)
		for name, tc := range map[string]struct {
			call   syncCall
			status int
		}{
			"a replayed call":          {recorded, 200},
			"no nonce":                 {sealCall(t, key, access.SyncRequest{Policy: request.Policy}), 200},
			"another routing's key":    {sealCall(t, []byte(strings.Repeat("o", minKeyLength)), request), 401},
			"a reflected response":     {syncCall{body: response}, 401},
			"an altered call":          {syncCall{strings.Replace(valid.body, valid.body[120:128], "AAAAAAAA", 1), valid.nonce}, 401},
			"a session cookie":         {syncCall{body: strings.TrimPrefix(sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana), access.SessionCookie+"=")}, 401},
			"a stranger's large body":  {syncCall{large, "guess"}, 413},
			"a body over the limit":    {syncCall{strings.Repeat("x", access.MaxSyncWithPolicyBytes+1), inForce.Nonce}, 413},
			"a policy that is no JSON": {sealCall(t, key, access.SyncRequest{Nonce: inForce.Nonce, Policy: []byte("{")}), 422},
		} {
			equal(t, name, tc.call.sendTo(b.sidecar).Code, tc.status)
			equal(t, name+" leaves the policy", b.poll(), inForce)
		}

		b.sidecar = start(b.t, teapot)
		before := b.poll()
		recorded.sendTo(b.sidecar)
		equal(t, "a call replayed after a restart", b.poll(), before)
	})
}

func TestTheLargestPolicyFitsIntoACall(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.push(func(p *access.Policy) { p.SupportURL = strings.Repeat("x", 1<<20-1000) })
	})
}
