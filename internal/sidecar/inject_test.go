package sidecar

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const plainPage = "<!doctype html><h1>Hello</h1>"

// serveAs makes the app respond with a status, a body and headers, which replace those of an HTML page.
func (b *browser) serveAs(status int, body string, headers ...string) {
	b.sidecar.upstream.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		response := respond(r, status, body)
		response.ContentLength, response.Header = int64(len(body)), http.Header{"Content-Type": {"text/html"}, "Content-Length": {strconv.Itoa(len(body))}}
		for pair := range slices.Chunk(headers, 2) {
			response.Header.Set(pair[0], pair[1])
		}
		return response, nil
	})
}

func TestWhichResponsesGetTheScript(t *testing.T) {
	viaWorker := []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "empty", "Accept", "text/html"}
	for _, tc := range []struct {
		name, method, body string
		request, response  []string
		status             int
		policy             func(*access.Policy)
		want               bool
	}{
		{name: "a page", want: true},
		{name: "a frame", request: frameIn(previewOrigin), want: true},
		{name: "through a service worker", request: viaWorker, want: true},
		{name: "the response to a form", method: "POST", want: true},
		{name: "an error page", status: 404, want: true},
		{name: "with a charset", response: []string{"Content-Type", "Text/HTML; charset=shift_jis", "Content-Disposition", "inline; filename=a.html"}, want: true},
		{name: "without sleep", policy: func(*access.Policy) {}},
		{name: "an endpoint that opts out", policy: func(p *access.Policy) {
			withSleep(p)
			p.Endpoints["ide"] = access.Endpoint{App: ide.app, NoScript: true}
		}},
		{name: "a fetch", request: []string{"Sec-Fetch-Mode", "cors", "Sec-Fetch-Dest", "empty", "Accept", "text/html"}},
		{name: "a link with the attribute download", request: []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "empty"}},
		{name: "the same in Firefox", request: append([]string{"Cookie", downloadCookie + "=%2F"}, pageLoad...)},
		{name: "a page just after a download", request: append([]string{"Cookie", downloadCookie + "=%2Ffile"}, pageLoad...), want: true},
		{name: "a program", request: append([]string{access.TokenHeader, ""}, pageLoad...)},
		{name: "HEAD", method: "HEAD"},
		{name: "a range", request: append([]string{"Range", "bytes=0-"}, pageLoad...)},
		{name: "a partial response", status: 206},
		{name: "a redirect", status: 303},
		{name: "JSON", response: []string{"Content-Type", "application/json"}},
		{name: "XHTML", response: []string{"Content-Type", "application/xhtml+xml"}},
		{name: "a download", response: []string{"Content-Disposition", "Attachment; filename=a.html"}},
		{name: "a sandbox", response: []string{cspHeader, "sandbox allow-scripts"}},
		{name: "no-transform", response: []string{"Cache-Control", "no-transform"}},
		{name: "Brotli, though it was not asked for", response: []string{"Content-Encoding", "br"}},
		{name: "UTF-16 by the header", response: []string{"Content-Type", "text/html; charset=UTF-16LE"}},
		{name: "UTF-16 by its byte order mark", body: "\xff\xfe<\x00p\x00>\x00"},
		{name: "too short to tell", body: "<"},
		{name: "a header with no room", response: []string{cspHeader, "default-src " + strings.Repeat("a.example.com ", 150)}},
	} {
		withBrowser(t, ana, func(b *browser) {
			if tc.policy == nil {
				tc.policy = withSleep
			}
			if tc.request == nil {
				tc.request = pageLoad
			} else if tc.request[0] == access.TokenHeader {
				tc.request[1] = tokenOf(t, ana, ideOrigin)
			}
			b.updatePolicy(tc.policy)
			b.open(ideOrigin + "/")
			want := cmp.Or(tc.body, plainPage)
			b.serveAs(cmp.Or(tc.status, 200), want, tc.response...)
			if tc.want {
				want = "<!doctype html>" + scriptTag + "<h1>Hello</h1>"
			}
			w := b.send(newRequest(cmp.Or(tc.method, "GET"), ideOrigin+"/", tc.request...))
			equal(t, tc.name, []string{w.Body.String(), w.Header().Get("Content-Length")}, []string{want, strconv.Itoa(len(want))})
		})
	}
}

func TestACachedPageIsConfirmedOnlyAsItWouldBeSent(t *testing.T) {
	for _, validator := range []string{"Etag", "Last-Modified"} {
		withBrowser(t, ana, func(b *browser) {
			b.open(ideOrigin + "/")
			b.sidecar.upstream.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
				w, modified := httptest.NewRecorder(), time.Unix(1e9, 0)
				w.Header().Set(cspHeader, "script-src 'none'")
				if validator == "Etag" {
					w.Header().Set("Etag", `"1"`)
				}
				http.ServeContent(w, r, "a.html", modified, strings.NewReader(plainPage))
				response := w.Result()
				response.Request = r
				return response, nil
			})
			cached := http.Header{}
			load := func(what string, status int, hasScript bool) {
				w := b.send(newRequest("GET", ideOrigin+"/", append([]string{"If-None-Match", cached.Get("Etag"), "If-Modified-Since", cached.Get("Last-Modified")}, pageLoad...)...))
				for name, values := range w.Header() {
					cached[name] = values
				}
				equal(t, validator+": "+what, w.Code, status)
				equal(t, validator+": "+what+": has the script, and allows it",
					[]bool{strings.Contains(w.Body.String(), scriptTag), strings.Contains(cached.Get(cspHeader), scriptPath)}, []bool{hasScript && status == 200, hasScript})
			}
			load("without sleep", 200, false)
			load("again", 304, false)
			b.updatePolicy(withSleep)
			load("with sleep", 200, true)
			load("again with sleep", 304, true)
			load("once more", 304, true)
			cached.Set("Etag", strings.Replace(cached.Get("Etag"), scriptVersion, "earlier", 1))
			load("with an earlier script", 200, true)
			b.updatePolicy(func(*access.Policy) {})
			load("without sleep again", 200, false)
		})
	}
}

// Each part of the page is written only once the one before it has arrived.
func TestPagesStillStream(t *testing.T) {
	for _, encoding := range []string{"identity", "gzip"} {
		parts, next := []string{"<!doctype html>\n", "<html><head>\n", "Loading\n", strings.Repeat("more ", 30000) + "\n", "Done\n"}, make(chan struct{}, 1)
		port := listen(t, "127.0.0.1:0", "", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
			out, flush := io.Writer(w), func() error { return nil }
			if encoding == "gzip" {
				compressed := gzip.NewWriter(w)
				defer compressed.Close()
				out, flush = compressed, compressed.Flush
			}
			for _, part := range parts {
				fmt.Fprint(out, part)
				_, _ = flush(), http.NewResponseController(w).Flush()
				select {
				case <-next:
				case <-r.Context().Done():
				}
			}
		})
		s := serveSidecarWith(t, 1<<30, func(p *access.Policy) {
			withSleep(p)
			p.Endpoints["ide"] = access.Endpoint{App: access.App{Port: port}}
		})
		c := s.send(access.Identity{}, "GET /", ideOrigin, "Accept: text/html\r\nAccept-Encoding: br, zstd, "+encoding+"\r\nCookie: "+
			sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)+"\r\n\r\n")
		response, err := http.ReadResponse(c.in, nil)
		check(t, err)
		defer response.Body.Close()
		equal(t, "the encoding", response.Header.Get("Content-Encoding"), encoding)
		body := io.Reader(response.Body)
		if encoding == "gzip" {
			body, err = gzip.NewReader(body)
			check(t, err)
		}
		lines := bufio.NewReader(body)
		for i, part := range parts {
			line, err := lines.ReadString('\n')
			check(t, err)
			if i == 2 {
				part = scriptTag + part
			}
			equal(t, fmt.Sprint(encoding, ": part ", i, " is whole"), line == part, true)
			next <- struct{}{}
		}
		_, err = lines.ReadByte()
		equal(t, encoding+": the end", fmt.Sprint(err), "EOF")
	}
}

func TestAPageThatIsCutShortDoesNotLookComplete(t *testing.T) {
	for _, isCompressed := range []bool{false, true} {
		source, app := io.Pipe()
		response := &http.Response{Header: http.Header{}, Body: source}
		if isCompressed {
			response.Header.Set("Content-Encoding", "gzip")
		}
		go func() {
			if compressed := gzip.NewWriter(app); isCompressed {
				fmt.Fprint(compressed, plainPage)
				_ = compressed.Flush()
			} else {
				fmt.Fprint(app, plainPage)
			}
			app.CloseWithError(io.ErrUnexpectedEOF)
		}()
		_, err := addScript(response, ideOrigin)
		check(t, err)
		_, err = io.ReadAll(response.Body)
		equal(t, "the error", fmt.Sprint(err), io.ErrUnexpectedEOF.Error())
	}
}
