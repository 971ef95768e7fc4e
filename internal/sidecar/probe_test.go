package sidecar

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func probeURL(origin string, kind access.ProbeKind, idle time.Duration) string {
	return fmt.Sprintf("%s%s?%s=%s&%s=%.0f", origin, access.ProbePath, access.ParamProbe, kind, access.ParamIdle, idle.Seconds())
}

func probeToken(t *testing.T, key []byte, origin string, idle time.Duration) string {
	token, err := access.SignProbe(key, origin, idle)
	check(t, err)
	return token
}

func noApp(t *testing.T) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		t.Errorf("the app has received %s", r.URL)
		return teapot(r)
	}
}

func TestWhoMayProbe(t *testing.T) {
	with := func(token string, headers ...string) []string { return append(headers, access.ProbeHeader, token) }
	cookie := sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)
	signed := probeToken(t, key, ideOrigin, 0)
	for _, tc := range []struct {
		name, origin string
		headers      []string
		want         int
	}{
		{"the owner", ideOrigin, with(tokenOf(t, ana, ideOrigin)), 200},
		{"a guest, at their endpoint", previewOrigin, with(tokenOf(t, guest, previewOrigin)), 200},
		{"whoever has the routing's key", ideOrigin, with(signed), 200},
		{"nobody", ideOrigin, nil, 403},
		{"a guest, at another endpoint", ideOrigin, with(tokenOf(t, guest, ideOrigin), pageLoad...), 403},
		{"a token for another host", ideOrigin, with(tokenOf(t, ana, previewOrigin)), 401},
		{"the owner's browser", ideOrigin, append([]string{"Cookie", cookie}, pageLoad...), 403},
		{"a session as a token", ideOrigin, with(strings.TrimPrefix(cookie, access.SessionCookie+"=")), 401},
		{"a page that has a token", ideOrigin, with(signed, "Origin", previewOrigin), 403},
		{"a preflight", ideOrigin, []string{"Origin", previewOrigin, "Access-Control-Request-Method", "GET"}, 403},
		{"signed for another host", previewOrigin, with(signed), 401},
		{"signed for a host that the policy lacks", newOrigin, with(probeToken(t, key, newOrigin, 0)), 401},
		{"signed with another key", ideOrigin, with(probeToken(t, slices.Repeat(key, 2), ideOrigin, 0)), 401},
		{"signed, and expired", ideOrigin, with(probeToken(t, key, ideOrigin, -time.Hour)), 401},
		{"signed for a day", ideOrigin, with(probeToken(t, key, ideOrigin, 24*time.Hour)), 401},
	} {
		equal(t, tc.name, serve(start(t, noApp(t)), newRequest("GET", probeURL(tc.origin, access.ProbeStream, 0), tc.headers...)), tc.want)
	}
}

func TestAProbesTokenOpensNothingElse(t *testing.T) {
	s, signed := start(t, noApp(t)), probeToken(t, key, ideOrigin, 0)
	for name, headers := range map[string][]string{
		"in its own header":            {access.ProbeHeader, signed},
		"as a user's token":            {access.TokenHeader, signed},
		"as a session":                 {"Cookie", access.SessionCookie + "=" + signed},
		"a user's token in its header": {access.ProbeHeader, tokenOf(t, ana, ideOrigin)},
	} {
		for _, path := range []string{"/", access.ProbePath + "/more"} {
			equal(t, name+" at "+path, serve(s, newRequest("GET", ideOrigin+path, headers...)), 401)
		}
	}
	equal(t, "as the controller's call", serve(s, httptest.NewRequest(http.MethodPost, access.SyncPath, strings.NewReader(signed))), 401)
	equal(t, "the header is kept from apps", hasAnyPrefix(access.ProbeHeader, identityPrefixes), true)
}

func TestAnOpenProbeEnds(t *testing.T) {
	changePolicy := func(change func(*access.Policy)) func(*testing.T, string) {
		return func(t *testing.T, directory string) {
			policy := testPolicy()
			change(&policy)
			writePolicy(t, directory, policy)
		}
	}
	after := func(period time.Duration) func(*testing.T, string) {
		return func(*testing.T, string) { time.Sleep(period) }
	}
	for _, tc := range []struct {
		name   string
		signed bool
		idle   time.Duration
		change func(t *testing.T, directory string)
		last   string
	}{
		{"its time is over", false, time.Minute, after(time.Minute), access.StreamDone},
		{"the user is removed", false, time.Hour, changePolicy(func(p *access.Policy) { p.People = access.People{} }), access.StreamRevoked},
		{"the user is blocked", false, time.Hour, changePolicy(func(p *access.Policy) { p.AddBlock(ana.User, 1) }), access.StreamRevoked},
		{"the user's login is too old", false, 2 * time.Hour, after(time.Hour), access.StreamRevoked},
		{"the routing is closed", true, time.Hour, changePolicy(func(p *access.Policy) { *p = access.Policy{Closed: true} }), access.StreamRevoked},
		{"the signed token expires", true, time.Hour, after(10 * time.Minute), access.StreamRevoked},
		{"the key is replaced", true, time.Hour, func(t *testing.T, directory string) {
			check(t, os.WriteFile(filepath.Join(directory, access.SessionKeyFile), slices.Repeat(key, 2), 0o600))
		}, access.StreamRevoked},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, token := start(t, noApp(t)), tokenOf(t, ana, ideOrigin)
			if tc.signed {
				token = probeToken(t, key, ideOrigin, 0)
			}
			w, ended := httptest.NewRecorder(), make(chan struct{}, 1)
			go func() {
				s.ServeHTTP(w, newRequest("GET", probeURL(ideOrigin, access.ProbeStream, tc.idle), access.ProbeHeader, token).WithContext(t.Context()))
				ended <- struct{}{}
			}()
			hasEnded := func() bool {
				time.Sleep(2 * reloadInterval)
				synctest.Wait()
				return len(ended) > 0
			}
			equal(t, tc.name+": it ends too early", hasEnded(), false)
			if tc.change(t, s.policies.directory); !hasEnded() {
				t.Fatal(tc.name + ": it is still open")
			}
			equal(t, tc.name, w.Body.String(), access.StreamOpen+tc.last)
		})
	}
}

func TestAProbeLastsNoLongerThanItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := start(t, noApp(t)), time.Now()
		serve(s, newRequest("GET", probeURL(ideOrigin, access.ProbeStream, 100*time.Hour), access.ProbeHeader, probeToken(t, key, ideOrigin, access.MaxProbeIdle)))
		equal(t, "its duration", time.Since(began), access.MaxProbeIdle)
	})
}

func TestAnUploadGetsAReceiptUpToItsLimit(t *testing.T) {
	s, body := start(t, noApp(t)), bytes.Repeat([]byte("x"), access.MaxProbeBytes+1)
	for size, want := range map[int]string{1000: fmt.Sprintf(`200 {"bytes":1000,"sha256":"%x"}`, sha256.Sum256(body[:1000])), len(body): "413"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, probeURL(ideOrigin, access.ProbeUpload, 0), bytes.NewReader(body[:size]))
		r.Header.Set(access.ProbeHeader, tokenOf(t, ana, ideOrigin))
		s.ServeHTTP(w, r)
		equal(t, "the response", strings.TrimSpace(fmt.Sprint(w.Code, " ", w.Body)), want)
	}
}

func TestProbesOverWebSocketsAreBounded(t *testing.T) {
	s := serveSidecar(t, "", 6*3*minGuestCost)
	header := http.Header{"Host": {"shop-ide.example.com"}, access.ProbeHeader: {probeToken(t, key, ideOrigin, 0)}}
	dial := func() (*websocket.Conn, int) {
		socket, response, _ := websocket.DefaultDialer.Dial(probeURL("ws://"+s.address, access.ProbeWebSocket, time.Minute), header)
		defer response.Body.Close()
		if socket != nil {
			t.Cleanup(func() { socket.Close() })
			check(t, socket.SetReadDeadline(time.Now().Add(time.Minute)))
		}
		return socket, response.StatusCode
	}
	echo := func(socket *websocket.Conn, size int) error {
		_ = socket.WriteMessage(websocket.TextMessage, make([]byte, size))
		_, _, err := socket.ReadMessage()
		return err
	}
	talkative, _ := dial()
	wordy, _ := dial()
	quiet, _ := dial()
	_, status := dial()
	equal(t, "one more than a guest may have", status, http.StatusTooManyRequests)

	for range maxProbeMessages {
		check(t, echo(talkative, 1))
	}
	equal(t, "one more message is refused", echo(talkative, 1) != nil, true)
	equal(t, "a long message is refused", websocket.IsCloseError(echo(wordy, maxProbeMessageBytes+1), websocket.CloseMessageTooBig), true)
	until(t, "their room is free again", func() bool {
		_, status := dial()
		return status == http.StatusSwitchingProtocols
	})

	check(t, os.WriteFile(filepath.Join(s.policies.directory, access.SessionKeyFile), slices.Repeat(key, 2), 0o600))
	_, _, err := quiet.NextReader()
	equal(t, "a new key closes it, and says why", websocket.IsCloseError(err, websocket.ClosePolicyViolation), true)
}
