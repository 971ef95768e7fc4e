package sidecar

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// A frame's script leaves the reports to the page around it, so the frame's path is never reported.
func TestAForgottenFrameBehindAServiceWorkerIsNoUse(t *testing.T) {
	withSleepingWorkspace(t, func(b *browser) {
		b.get(ideOrigin+"/", pageLoad...)
		b.report(ideOrigin+"/", false)
		w, _ := b.get(ideOrigin+"/frame", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "empty", "Accept", "text/html")
		equal(t, "has the script", strings.Contains(w.Body.String(), scriptTag), true)
		for range 10 {
			time.Sleep(time.Minute)
			b.report(ideOrigin+"/", false)
		}
		equal(t, "the frame's heartbeat", b.useBy(func() { b.get(ideOrigin+"/beat", "Referer", ideOrigin+"/frame") }), "")
	})
}

func TestADownloadWithoutADispositionIsUse(t *testing.T) {
	withSleepingWorkspace(t, func(b *browser) {
		body, app := io.Pipe()
		defer app.Close()
		b.sidecar.upstream.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			return &http.Response{Request: r, StatusCode: http.StatusOK, ContentLength: 1 << 36, Header: http.Header{"Content-Type": {"application/x-tar"}}, Body: body}, nil
		})
		b.report(ideOrigin+"/", false)
		go b.send(newRequest("GET", ideOrigin+"/data.tar", append([]string{"Sec-Fetch-User", "?1", "Referer", ideOrigin + "/"}, pageLoad...)...))
		send := func() { fmt.Fprint(app, "data") }
		b.useBy(send)
		time.Sleep(2 * longTransfer)
		equal(t, "after 10 s", b.useBy(send), access.UseBrowser)
		time.Sleep(10 * time.Minute)
		equal(t, "with the tab closed", b.useBy(send), access.UseBrowser)
	})
}

func TestAnUploadInChunksIsUse(t *testing.T) {
	withSleepingWorkspace(t, func(b *browser) {
		b.sidecar.upstream.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			_, _ = io.Copy(io.Discard, r.Body)
			return respond(r, 200, "{}"), nil
		})
		b.report(ideOrigin+"/", false)
		var last access.UseKind
		for range 30 {
			last += b.useBy(func() {
				r := httptest.NewRequest(http.MethodPut, ideOrigin+"/api/contents/data", bytes.NewReader(make([]byte, 1<<20)))
				r.Header = newRequest("PUT", ideOrigin, "Origin", ideOrigin, "Referer", ideOrigin+"/").Header
				equal(t, "status", b.send(r).Code, 200)
			})
		}
		equal(t, "30 s of uploading counts", last != "", true)
	})
}

func TestOtherTypesOfPageCountBesideOneThatReports(t *testing.T) {
	for _, kind := range []string{"application/xhtml+xml", ""} {
		withSleepingWorkspace(t, func(b *browser) {
			b.serveAs(200, plainPage, "Content-Type", kind)
			b.get(ideOrigin+"/other", pageLoad...)
			time.Sleep(2 * loadTime)
			b.report(ideOrigin+"/", false)
			equal(t, "type "+kind, b.useBy(func() { b.get(ideOrigin+"/save", "Referer", ideOrigin+"/other") }), access.UseBrowser)
		})
	}
}

// A page whose <meta> policy blocks reports comes from the cache.
func TestACachedPageThatCannotReportCounts(t *testing.T) {
	withSleepingWorkspace(t, func(b *browser) {
		b.get(ideOrigin+"/", pageLoad...)
		b.report(ideOrigin+"/", false)
		b.serveAs(304, "")
		b.get(ideOrigin+"/other", pageLoad...)
		b.serveAs(200, "ok")
		time.Sleep(2 * loadTime)
		equal(t, "its WebSocket", b.useBy(func() { b.get(ideOrigin+"/socket", "Origin", ideOrigin, "Upgrade", "websocket") }), access.UseBrowser)
	})
}

func TestBytesAfterACompressedPageAreIgnored(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, plainPage)
	w.Close()
	packed.WriteString("\n")
	response := &http.Response{Header: http.Header{"Content-Encoding": {"gzip"}}, Body: io.NopCloser(&packed)}
	_, err := addScript(response, ideOrigin)
	check(t, err)
	_, err = io.ReadAll(response.Body)
	equal(t, "the error", fmt.Sprint(err), "<nil>")
}
