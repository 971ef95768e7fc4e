package sidecar

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func withSleep(p *access.Policy) {
	p.Sleep = &access.Sleep{AfterSeconds: 3600, MaxHoldSeconds: 24 * 3600}
}

// useBy returns the kind of use that an action is, or "".
func (b *browser) useBy(action func()) access.UseKind {
	time.Sleep(time.Second)
	action()
	synctest.Wait()
	if usage := b.poll().Usage; usage.IdleFor == 0 {
		return usage.LastUse.Kind
	}
	return ""
}

func TestWhichRequestsAreUse(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		equal(t, "at first", b.poll().Usage, &access.Usage{IdleFor: time.Second / 2})
		token := []string{access.TokenHeader, tokenOf(t, ana, ideOrigin)}
		cookie := []string{"Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)}
		for _, tc := range []struct {
			name, path string
			headers    []string
			want       access.UseKind
		}{
			{"a program", "/", token, access.UseProgram},
			{"a browser", "/", cookie, access.UseBrowser},
			{"a prefetch", "/", append(cookie, "Sec-Purpose", "prefetch;prerender", "Sec-Fetch-User", "?1"), ""},
			{"a health check", "/healthz", nil, ""},
			{"one with a token", "/healthz", token, ""},
			{"one at the endpoint's own path", ide.healthPath, cookie, ""},
			{"one of gRPC", grpcHealthPrefix + "Check", token, ""},
			{"a load balancer's", access.HealthPath, token, ""},
			{"doctor's request", "/", append(token, "User-Agent", access.DoctorAgent), ""},
			{"doctor's check", access.CheckPath, token, ""},
			{"doctor's probe", access.ProbePath + "?probe=upload", []string{access.ProbeHeader, token[1]}, ""},
			{"the login service's waiting page", access.PresencePath, cookie, ""},
			{"the page that waits for the app", access.AppStatePath, cookie, ""},
			{"a stranger", "/", append(pageLoad, "Sec-Fetch-User", "?1"), ""},
			{"a stranger's token", "/", []string{access.TokenHeader, tokenOf(t, guest, ideOrigin)}, ""},
			{"another site", "/", append(cookie, "Origin", otherOrigin), ""},
		} {
			equal(t, tc.name, b.useBy(func() { serve(b.sidecar, newRequest("GET", ideOrigin+tc.path, tc.headers...)) }), tc.want)
		}
		equal(t, "the last use", b.poll().Usage.LastUse, access.Use{Kind: access.UseBrowser, User: ana.User})
	})
}

func TestALongNameFitsIntoTheReport(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.sidecar.activity.Record(access.Use{Kind: access.UseProgram, User: strings.Repeat("<", access.MaxUseUser-1) + "éé"})
		equal(t, "the name", b.poll().Usage.LastUse.User, strings.Repeat("<", access.MaxUseUser-1))
		size := sealCall(t, key, access.SyncRequest{ID: strings.Repeat("i", 26)}).sendTo(b.sidecar).Body.Len()
		equal(t, fmt.Sprint(size, " bytes fit"), size <= access.MaxSyncBytes, true)
	})
}

func TestAProgramsTransferIsUseWhileDataFlows(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		upload, toApp := io.Pipe()
		download, toClient := io.Pipe()
		defer toApp.Close()
		defer toClient.Close()
		b.sidecar.upstream.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			go func() { _, _ = io.Copy(io.Discard, r.Body) }()
			return &http.Response{Request: r, StatusCode: http.StatusOK, Header: http.Header{}, Body: download}, nil
		})
		r := httptest.NewRequest(http.MethodPut, ideOrigin, upload)
		r.Header.Set(access.TokenHeader, tokenOf(t, ana, ideOrigin))
		equal(t, "the request", b.useBy(func() { go serve(b.sidecar, r) }), access.UseProgram)
		equal(t, "silence", b.useBy(func() {}), "")
		equal(t, "the upload", b.useBy(func() { fmt.Fprint(toApp, "up") }), access.UseProgram)
		equal(t, "the download", b.useBy(func() { fmt.Fprint(toClient, "down") }), access.UseProgram)
	})
}

// echo sends bytes, waits for them to come back, and returns the use that the sidecar has recorded meanwhile.
func (s servedSidecar) echo(c rawClient, sent string, size int) access.UseKind {
	s.activity.Record(access.Use{})
	fmt.Fprint(c, sent)
	_, err := io.ReadFull(c.in, make([]byte, size))
	check(s.t, err)
	return s.activity.Usage(nil).LastUse.Kind
}

func TestAProgramsWebSocketIsUseWhileMessagesFlow(t *testing.T) {
	s := serveSidecar(t, "", 1<<30)
	c := s.send(ana, "GET /", ideOrigin, upgrading+"\r\n")
	c.response()
	// The app's greeting reads as the header of a control frame with 101 bytes. An echoed message completes that frame.
	s.echo(c, "\x81\x60"+strings.Repeat("x", 96), len("hello")+98)
	equal(t, "a ping", s.echo(c, pingFrame, len(pingFrame)), "")
	equal(t, "a message", s.echo(c, textFrame, len(textFrame)), access.UseProgram)
}
