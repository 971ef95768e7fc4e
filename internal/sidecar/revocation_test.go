package sidecar

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// setLoginClock makes the login service's responses show a clock that is ahead of the sidecar's.
func (b *browser) setLoginClock(ahead time.Duration) {
	b.sidecar.policies.Current().secret.client.http = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := keysClient(http.StatusOK).Transport.RoundTrip(r)
		response.Header.Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
		return response, err
	})}
}

func (b *browser) copyOf(origin string) *browser {
	other, at := newBrowser(b.t, b.sidecar, b.id, access.Identity{}), newRequest("GET", origin).URL
	other.jar.SetCookies(at, b.jar.Cookies(at))
	return other
}

func TestADecisionDoesNotRestoreAccess(t *testing.T) {
	bo, cy := access.Identity{User: "bo@example.com"}, access.Identity{User: "cy@example.com"}
	withBo := func(p *access.Policy) { p.People.Users = []string{bo.User} }
	changeOften := func(b *browser) {
		for i := range 3 {
			b.push(func(p *access.Policy) { p.SupportURL = fmt.Sprint(i, strings.Repeat("x", maxHistoryBytes/2)) })
		}
	}
	for _, tc := range []struct {
		name string
		who  access.Identity
		// loginAhead is how far the login service's clock is ahead of the sidecar's.
		loginAhead time.Duration
		after      func(*browser)
		status     int
	}{
		{name: "the login service has missed the removal", who: bo, status: 403},
		{name: "the sidecar's clock is a minute slow", who: bo, loginAhead: time.Minute, after: func(*browser) { time.Sleep(2 * time.Minute) }, status: 403},
		{name: "it is an hour slow", who: bo, loginAhead: time.Hour, after: func(*browser) { time.Sleep(time.Hour / 2) }, status: 403},
		{name: "the history has overflowed", who: bo, after: changeOften, status: 403},
		{name: "someone else is added meanwhile", who: cy, status: 418},
		{name: "the same person is added much later", who: bo, after: func(*browser) { time.Sleep(historyLength + 2*reloadInterval) }, status: 418},
	} {
		withBrowser(t, ana, func(b *browser) {
			b.push(withBo)
			b.updatePolicy(withAna(0))
			b.push(withAna(1))
			if tc.after != nil {
				tc.after(b)
			}
			b.setLoginClock(tc.loginAhead)
			d := &access.Decision{Workspace: "team/shop", At: time.Now().Add(tc.loginAhead), Apps: map[string]access.AllowedApp{ideOrigin: {App: ide.app}}}
			token := signedAs(t, published, access.TokenType, ideOrigin, 2*time.Hour, access.Token{Identity: tc.who, Decision: d})
			equal(t, tc.name+": a token", askWithToken(b.sidecar, ideOrigin, token).Code, tc.status)
			b.who, b.decision = tc.who, d
			equal(t, tc.name+": a login", b.status(ideOrigin+"/", pageLoad...), tc.status)
		})
	}
}

func TestAFastClock(t *testing.T) {
	for _, tc := range []struct {
		fast   time.Duration
		status int
		says   string
	}{
		{61 * time.Second, 302, ""},
		{access.ClockLeeway, 302, ""},
		{time.Hour, 503, "1h0m0s ahead of the login service"},
	} {
		withBrowser(t, ana, func(b *browser) {
			var log strings.Builder
			b.sidecar.log = slog.New(slog.NewTextHandler(&log, nil))
			b.setLoginClock(-tc.fast)
			asked := b.begin(ideOrigin + "/")
			page := b.send(newRequest("GET", asked.Callback(access.ParamGrant, sign(t, published, access.AgedGrantType, ideOrigin, time.Minute-tc.fast, b.grant(asked)))))
			equal(t, fmt.Sprint(tc.fast, " fast"), page.Code, tc.status)
			token := askWithToken(b.sidecar, ideOrigin, signedAs(t, published, access.TokenType, ideOrigin, 10*time.Minute-tc.fast, access.Token{Identity: ana}))
			for where, text := range map[string]string{"the page": page.Body.String(), "the log": log.String(), "a token's refusal": token.Body.String()} {
				equal(t, where+" names the clock", []bool{strings.Contains(text, "clock"), strings.Contains(text, tc.says)}, []bool{tc.says != "", true})
			}
			checked := b.send(newRequest("GET", ideOrigin+access.CheckPath)).Body.String()
			equal(t, "doctor's check names the clock", strings.Contains(checked, `"clockSeconds":3600`), tc.says != "")
		})
	}
}

func TestABlockEndsEveryLoginForGood(t *testing.T) {
	member := access.Identity{User: "Bo@example.com", GroupSet: access.NewGroupSet([]string{"team"}, 1)}
	withBrowser(t, member, func(b *browser) {
		var log strings.Builder
		b.sidecar.tokens.log = slog.New(slog.NewTextHandler(&log, nil))
		owner := newBrowser(b.t, b.sidecar, "second", ana)
		b.open(ideOrigin + "/")
		owner.open(ideOrigin + "/")
		isOpen, ownersIsOpen, stolen, oldToken := b.stream(ideOrigin), owner.stream(ideOrigin), b.copyOf(ideOrigin), tokenOf(t, member, ideOrigin)

		b.push(func(p *access.Policy) { p.AddBlock("bo@example.com", access.StillBlocked) })
		equal(t, "the member's and the owner's connections are open", []bool{isOpen(), ownersIsOpen()}, []bool{false, true})
		page, _ := b.get(ideOrigin+"/", pageLoad...)
		equal(t, "a grant from a login service that lags", []bool{page.Code == 403, strings.Contains(page.Body.String(), "An admin has blocked")}, []bool{true, true})
		equal(t, "a token", askWithToken(b.sidecar, ideOrigin, oldToken).Code, 403)
		equal(t, "one for another endpoint", askWithToken(b.sidecar, previewOrigin, tokenOf(t, member, previewOrigin)).Code, 403)
		for _, line := range []string{`"Session refused" user=Bo@example.com`, `"Token refused" user=Bo@example.com`} {
			equal(t, "the log has "+line, strings.Contains(log.String(), line), true)
		}

		b.push(func(p *access.Policy) { p.AddBlock("bo@example.com", 1000) })
		b.who.UnblockedAt = 1000
		b.open(ideOrigin + "/")
		equal(t, "the old cookie, the old token and a new token",
			[]int{stolen.status(ideOrigin), askWithToken(b.sidecar, ideOrigin, oldToken).Code, askWithToken(b.sidecar, ideOrigin, tokenOf(t, b.who, ideOrigin)).Code}, []int{401, 401, 418})
	})
}

func TestASignOutInThePolicy(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		elsewhere := newBrowser(b.t, b.sidecar, "second", ana)
		b.open(ideOrigin + "/")
		elsewhere.open(ideOrigin + "/")
		isOpen := b.stream(previewOrigin)
		b.push(func(p *access.Policy) { p.SignedOut = []string{"another", "first"} })
		equal(t, "the connection is open", isOpen(), false)
		equal(t, "both hosts, and another browser", []int{b.status(ideOrigin), b.status(previewOrigin), elsewhere.status(ideOrigin)}, []int{401, 401, 418})
		equal(t, "a grant with the old ID", b.status(ideOrigin+"/", pageLoad...), 403)
		b.id = "third"
		b.open(ideOrigin + "/")
	})
}

func TestConnectionsEndWithTheSecret(t *testing.T) {
	keyFile := func(b *browser) string { return filepath.Join(b.sidecar.policies.directory, access.SessionKeyFile) }
	for _, tc := range []struct {
		name   string
		change func(*browser)
		status int
	}{
		{"a new key", func(b *browser) {
			check(b.t, os.WriteFile(keyFile(b), []byte(strings.Repeat("n", minKeyLength)), 0o600))
		}, 401},
		{"another port", func(b *browser) {
			b.push(func(p *access.Policy) { p.Endpoints["ide"] = access.Endpoint{App: access.App{Port: 1}} })
		}, 418},
		{"the kubelet empties the volume", func(b *browser) { check(b.t, os.Remove(keyFile(b))) }, 503},
		{"the controller closes the workspace", func(b *browser) { b.push(func(p *access.Policy) { *p = access.Policy{Version: 2, Closed: true} }) }, 410},
	} {
		withBrowser(t, ana, func(b *browser) {
			b.open(ideOrigin + "/")
			isOpen := b.stream(ideOrigin)
			tc.change(b)
			time.Sleep(2 * reloadInterval)
			equal(t, tc.name+": the connection is open", isOpen(), false)
			equal(t, tc.name+": a request", b.status(ideOrigin), tc.status)
		})
	}
}
