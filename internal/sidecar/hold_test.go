package sidecar

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// holdCall is a call of access.KeepAwakePath. By default it is a POST from inside the pod.
type holdCall struct {
	method, host, query, form, remote, local string
	headers                                  []string
}

func (c holdCall) sendTo(s *Sidecar) *httptest.ResponseRecorder {
	r := httptest.NewRequest(cmp.Or(c.method, http.MethodPost), "http://"+cmp.Or(c.host, "localhost:14180")+access.KeepAwakePath+"?"+c.query, strings.NewReader(c.form))
	r.Header = newRequest("GET", "/", append(c.headers, "Content-Type", "application/x-www-form-urlencoded")...).Header
	r.RemoteAddr = cmp.Or(c.remote, "127.0.0.1:50000")
	local := net.TCPAddrFromAddrPort(netip.MustParseAddrPort(cmp.Or(c.local, "127.0.0.1:14180")))
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, local)))
	return w
}

func TestWhoMaySetAHold(t *testing.T) {
	for _, tc := range []struct {
		name   string
		call   holdCall
		status int
	}{
		{"curl", holdCall{}, 200},
		{"by IPv4", holdCall{host: "127.0.0.1:14180"}, 200},
		{"by IPv6", holdCall{host: "[::1]:14180", remote: "[::1]:50000", local: "[::1]:14180"}, 200},
		{"Node's fetch", holdCall{headers: []string{"Sec-Fetch-Mode", "cors"}}, 200},
		{"another pod", holdCall{remote: "192.0.2.7:50000", local: "192.0.2.1:14180"}, 403},
		{"another pod, through a mesh's proxy", holdCall{remote: "127.0.0.6:50000", local: "192.0.2.1:14180"}, 403},
		{"another pod, redirected to loopback", holdCall{remote: "192.0.2.7:50000"}, 403},
		{"the public host", holdCall{host: "shop-ide.example.com"}, 403},
		{"a name that resolves to loopback", holdCall{host: "localhost.example.com:14180"}, 403},
		{"a router on loopback", holdCall{headers: []string{"X-Forwarded-For", "192.0.2.7"}}, 403},
		{"another kind of router", holdCall{headers: []string{"Forwarded", "for=192.0.2.7"}}, 403},
		{"the sidecar's own proxy", holdCall{headers: []string{"X-Forwarded-User", guest.User}}, 403},
		{"a page", holdCall{headers: []string{"Origin", "null"}}, 403},
		{"a link", holdCall{method: "GET", headers: []string{"Sec-Fetch-Site", "cross-site"}}, 403},
		{"GET", holdCall{method: "GET"}, 405},
	} {
		withBrowser(t, ana, func(b *browser) {
			b.updatePolicy(withSleep)
			tc.call.query = "for=1h"
			equal(t, tc.name, tc.call.sendTo(b.sidecar).Code, tc.status)
			usage := b.poll().Usage
			equal(t, tc.name+": is held, is used", []bool{usage.HeldFor > 0, usage.IdleFor == 0}, []bool{tc.status == 200, tc.status == 200})
		})
	}
}

func TestHolds(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		var log strings.Builder
		b.sidecar.log = slog.New(slog.NewTextHandler(&log, nil))
		b.updatePolicy(withSleep)
		equal(t, "the hold at first", b.poll().Usage.OwnHold, nil)
		for _, step := range []struct {
			call      holdCall
			status    int
			says      string
			remaining time.Duration
		}{
			{holdCall{query: "for=6h"}, 200, "for the next 6h0m0s", 6 * time.Hour},
			{holdCall{query: "for=1h"}, 200, "for the next 5h0m0s", 5 * time.Hour},
			{holdCall{form: "for=1d"}, 200, "for the next 24h0m0s", 24 * time.Hour},
			{holdCall{query: "for=25h"}, 400, "allows is 1 day (sleep.max_hold)", 23 * time.Hour},
			{holdCall{}, 400, "parameter for is missing", 22 * time.Hour},
			{holdCall{query: "for=6"}, 400, `"6" is not a duration`, 21 * time.Hour},
			{holdCall{query: "for=-1h"}, 400, "is negative", 20 * time.Hour},
			{holdCall{query: "for=0"}, 200, "has ended", 0},
			{holdCall{query: "for=30m"}, 200, "for the next 30m0s", 30 * time.Minute},
			{holdCall{query: "for=x"}, 400, "not a duration", 0},
		} {
			time.Sleep(time.Hour)
			w, name := step.call.sendTo(b.sidecar), step.call.query+step.call.form
			if w.Code != step.status || !strings.Contains(w.Body.String(), step.says) {
				t.Errorf("%s: got %d %s", name, w.Code, w.Body)
			}
			usage := b.poll().Usage
			equal(t, name, []time.Duration{usage.HeldFor, *usage.OwnHold}, []time.Duration{step.remaining, step.remaining})
			equal(t, name+" is a use", usage.IdleFor == 0 && usage.LastUse.Kind == access.UseHold, step.status == 200)
		}
		equal(t, "lines in the log", []int{strings.Count(log.String(), "Hold from inside the pod"), strings.Count(log.String(), "Hold refused")}, []int{5, 5})
	})
}

func TestAHoldFollowsThePolicy(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		w := holdCall{query: "for=100h"}.sendTo(b.sidecar)
		equal(t, "without sleep", []string{w.Result().Status, w.Body.String()}, []string{"200 OK", "This workspace does not sleep, so it needs no hold.\n"})
		b.push(withSleep)
		equal(t, "once sleep is switched on", b.poll().Usage.HeldFor, 24*time.Hour)
		b.push(func(p *access.Policy) {
			p.Sleep = &access.Sleep{AfterSeconds: 3600, HeldUntil: time.Now().Add(time.Hour).Unix()}
		})
		usage := b.poll().Usage
		equal(t, "with holds forbidden, and one of the controller's", []time.Duration{*usage.OwnHold, usage.HeldFor.Round(time.Minute)}, []time.Duration{0, time.Hour})
		equal(t, "the refusal", holdCall{query: "for=1s"}.sendTo(b.sidecar).Body.String(), "The hold is not changed: the admin allows no holds (sleep.max_hold is 0).\n")
	})
}
