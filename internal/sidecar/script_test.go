package sidecar

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// report does what the script does in a page.
func (b *browser) report(address string, input bool, headers ...string) *httptest.ResponseRecorder {
	origin, path := splitURL(address)
	r := httptest.NewRequest(http.MethodPost, origin+reportPath, strings.NewReader(fmt.Sprintf(`{"page": %q, "input": %t}`, path, input)))
	r.Header = newRequest("POST", origin, append(headers, "Origin", origin, "Referer", address)...).Header
	return b.send(r)
}

// withSleepingWorkspace logs a browser in at a workspace that may sleep, whose apps serve pages.
func withSleepingWorkspace(t *testing.T, test func(*browser)) {
	withBrowser(t, ana, func(b *browser) {
		b.updatePolicy(withSleep)
		b.open(ideOrigin + "/")
		b.serveAs(200, plainPage)
		test(b)
	})
}

func TestWhoseTrafficIsUse(t *testing.T) {
	const page, other = ideOrigin + "/a|b", ideOrigin + "/other"
	type step = func(*browser)
	load := func(address string) step { return func(b *browser) { b.get(address, pageLoad...) } }
	reports := func(address string) step { return func(b *browser) { b.report(address, false) } }
	wait := func(d time.Duration) step { return func(*browser) { time.Sleep(d) } }
	request := func(address string, headers ...string) step { return func(b *browser) { b.get(address, headers...) } }
	heartbeat := func(from string) step { return request(ideOrigin+"/beat", "Referer", from+"?query") }
	webSocket := request(ideOrigin+"/socket", "Origin", ideOrigin, "Upgrade", "websocket")
	restart := func(b *browser) { b.sidecar.coverage.entries = nil }
	policy := func(change func(*access.Policy)) step { return func(b *browser) { b.updatePolicy(change) } }
	optOut := policy(func(p *access.Policy) {
		withSleep(p)
		p.Endpoints["ide"] = access.Endpoint{App: ide.app, NoScript: true}
	})
	unchangeable := func(b *browser) { b.serveAs(200, plainPage, "Cache-Control", "no-transform") }
	for _, tc := range []struct {
		name string
		// These follow the load of a page, and its first report. The last step is the one in question.
		steps []step
		want  access.UseKind
	}{
		{"a heartbeat", []step{wait(time.Minute), heartbeat(page)}, ""},
		{"a WebSocket", []step{wait(2 * loadTime), webSocket}, ""},
		{"a call to another endpoint", []step{request(previewOrigin+"/api", "Origin", ideOrigin)}, ""},
		{"the same beside a silent page at /", []step{load(ideOrigin + "/"), wait(loadTime), request(previewOrigin+"/api", "Referer", ideOrigin+"/")}, ""},
		{"a report", []step{reports(page)}, ""},
		{"the script", []step{request(ideOrigin + scriptPath)}, ""},
		{"a reload by script", []step{load(page)}, ""},
		{"one that repeats another site's Referer", []step{request(page, append([]string{"Referer", otherOrigin + "/"}, pageLoad...)...)}, ""},
		{"that page's first requests", []step{load(page), heartbeat(page)}, ""},
		{"a reload by hand", []step{request(page, append([]string{"Sec-Fetch-User", "?1"}, pageLoad...)...)}, access.UseInput},
		{"input", []step{func(b *browser) { b.report(page, true) }}, access.UseInput},
		{"the script has stopped", []step{wait(reportLifetime), heartbeat(page)}, access.UseBrowser},
		{"a page at another endpoint", []step{request(previewOrigin+"/beat", "Referer", previewOrigin+"/")}, access.UseBrowser},
		{"another browser", []step{func(b *browser) { newBrowser(b.t, b.sidecar, "second", ana).get(page, pageLoad...) }}, access.UseBrowser},
		{"a second tab whose script is blocked", []step{load(other), wait(loadTime), reports(page), heartbeat(other)}, access.UseBrowser},
		{"its WebSocket", []step{load(other), wait(loadTime), reports(page), webSocket}, access.UseBrowser},
		{"the first tab beside it", []step{load(other), wait(loadTime), heartbeat(page)}, ""},
		{"the first tab's later WebSocket", []step{load(other), wait(openerTime), webSocket}, ""},
		{"a second tab that got no script", []step{unchangeable, load(other), heartbeat(other)}, access.UseBrowser},
		{"a second tab whose script is late", []step{load(other), wait(2 * loadTime), reports(other), heartbeat(other)}, ""},
		{"a tab from before sleep", []step{policy(func(*access.Policy) {}), load(other), policy(withSleep), reports(page), heartbeat(other)}, access.UseBrowser},
		{"after sleep is switched off", []step{policy(func(*access.Policy) {}), heartbeat(page)}, access.UseBrowser},
		{"after an opt-out", []step{optOut, wait(reportLifetime), reports(page), heartbeat(page)}, access.UseBrowser},
		{"after a restart", []step{restart, heartbeat(page)}, access.UseBrowser},
		{"after a restart and a report", []step{restart, reports(page), heartbeat(page)}, ""},
	} {
		withSleepingWorkspace(t, func(b *browser) {
			steps := append([]step{load(page), reports(page)}, tc.steps...)
			for _, step := range steps[:len(steps)-1] {
				step(b)
			}
			equal(t, tc.name, b.useBy(func() { steps[len(steps)-1](b) }), tc.want)
		})
	}
}

func TestABrowsersLongResponses(t *testing.T) {
	for disposition, want := range map[string]access.UseKind{"attachment": access.UseBrowser, "inline": ""} {
		withSleepingWorkspace(t, func(b *browser) {
			body, app := io.Pipe()
			defer app.Close()
			b.sidecar.upstream.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
				return &http.Response{Request: r, StatusCode: http.StatusOK, Header: http.Header{"Content-Disposition": {disposition}}, Body: body}, nil
			})
			b.report(ideOrigin+"/", false)
			go b.send(newRequest("GET", ideOrigin+"/file"))
			send := func() { fmt.Fprint(app, "data") }
			equal(t, disposition+", at first", b.useBy(send), "")
			time.Sleep(longTransfer)
			equal(t, disposition+", later", b.useBy(send), want)
			time.Sleep(reportLifetime)
			equal(t, disposition+", in a frozen tab", b.useBy(send), want)
		})
	}
}

func TestOnlyTheWorkspacesOwnPagesReport(t *testing.T) {
	withSleepingWorkspace(t, func(b *browser) {
		stranger := newBrowser(t, b.sidecar, "other", access.Identity{})
		for _, tc := range []struct {
			name   string
			send   func() int
			status int
		}{
			{"no session", func() int { return stranger.report(ideOrigin+"/", true).Code }, 401},
			{"the script with no session", func() int { return stranger.status(ideOrigin + scriptPath) }, 401},
			{"another site", func() int { return b.report(ideOrigin+"/", true, "Origin", otherOrigin).Code }, 403},
			{"a link", func() int { return b.status(ideOrigin+reportPath, pageLoad...) }, 400},
			{"a token", func() int { return b.report(ideOrigin+"/", true, access.TokenHeader, tokenOf(t, ana, ideOrigin)).Code }, 400},
			{"no JSON", func() int { return b.post(ideOrigin+reportPath, nil).Code }, 400},
		} {
			equal(t, tc.name+" is use", b.useBy(func() { equal(t, tc.name, tc.send(), tc.status) }), "")
		}
	})
}

func TestOnlyInputExtendsASession(t *testing.T) {
	for input, want := range map[bool]int{false: 401, true: 200} {
		withBrowser(t, ana, func(b *browser) {
			b.updatePolicy(func(p *access.Policy) { withSleep(p); p.MaxSessionSeconds = 24 * 3600 })
			b.open(ideOrigin + "/")
			for range 2 {
				time.Sleep(25 * time.Minute)
				equal(t, "a report within the session", b.report(ideOrigin+"/", input).Code, 200)
			}
			time.Sleep(25 * time.Minute)
			equal(t, fmt.Sprint("after reports with input: ", input), b.report(ideOrigin+"/", false).Code, want)
		})
	}
}

func TestWhatAPageIsTold(t *testing.T) {
	for _, tc := range []struct {
		name  string
		sleep *access.Sleep
		usage access.Usage
		want  string
	}{
		{"no sleep", nil, access.Usage{}, `{"interval":60000}`},
		{"an hour", &access.Sleep{AfterSeconds: 3600}, access.Usage{IdleFor: time.Minute}, `{"interval":60000,"sleepsIn":3540000,"warnBefore":300000,WAKE}`},
		{"a short time", &access.Sleep{AfterSeconds: 30}, access.Usage{}, `{"interval":7500,"sleepsIn":30000,"warnBefore":15000,WAKE}`},
		{"overdue", &access.Sleep{AfterSeconds: 30}, access.Usage{IdleFor: time.Hour}, `{"interval":7500,"sleepsIn":0,"warnBefore":15000,WAKE}`},
		{"held", &access.Sleep{AfterSeconds: 30}, access.Usage{IdleFor: time.Hour, HeldFor: time.Minute}, `{"interval":7500,"sleepsIn":60000,"warnBefore":15000,WAKE}`},
	} {
		text, err := json.Marshal(statusFor(&access.Policy{LoginURL: loginOrigin, Sleep: tc.sleep}, tc.usage))
		check(t, err)
		equal(t, tc.name, strings.Replace(string(text), `"wakeURL":"`+loginOrigin+`/wait?url="`, "WAKE", 1), tc.want)
	}
}
