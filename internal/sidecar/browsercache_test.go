package sidecar

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestRequireRevalidation(t *testing.T) {
	const mode, dest, forAnHour, revalidate = "Sec-Fetch-Mode", "Sec-Fetch-Dest", "public, max-age=3600, immutable", "private, no-cache"
	const byMode = "Accept-Encoding, Sec-Fetch-Mode"
	for _, tc := range []struct {
		name                    string
		request                 []string
		fromApp, want, wantVary string
	}{
		{"page", pageLoad, forAnHour, revalidate, "*"},
		{"page with no lifetime", pageLoad, "", revalidate, "*"},
		{"page that is never stored", pageLoad, "No-Store", "No-Store", "*"},
		{"frame", frameIn(previewOrigin), forAnHour, revalidate, "*"},
		{"page through a service worker", []string{mode, "navigate", dest, "empty"}, forAnHour, revalidate, byMode},
		{"page through Firefox's service worker", []string{mode, "same-origin", dest, "empty", "Accept", "text/html,application/xhtml+xml"}, forAnHour, revalidate, byMode},
		{"page that a service worker preloads", append([]string{"Service-Worker-Navigation-Preload", "true"}, pageLoad...), forAnHour, revalidate, byMode},
		{"script", []string{mode, "no-cors", dest, "script"}, forAnHour, forAnHour, byMode},
		{"fetch of HTML", []string{mode, "cors", dest, "empty", "Accept", "text/html"}, forAnHour, forAnHour, byMode},
	} {
		header := http.Header{"Cache-Control": {tc.fromApp}, "Vary": {"Accept-Encoding"}}
		requireRevalidation(newRequest("GET", "/", tc.request...), header)
		equal(t, tc.name, header.Get("Cache-Control"), tc.want)
		equal(t, tc.name+" varies", strings.Join(header["Vary"], ", "), tc.wantVary)
	}
}

func TestAPageIsRevalidatedWithTheAppsValidator(t *testing.T) {
	for name, etag := range map[string]string{"ETag": `"first"`, "Last-Modified alone": ""} {
		modified := time.Now().Add(-time.Hour)
		s := start(t, func(r *http.Request) (*http.Response, error) {
			app := httptest.NewRecorder()
			if etag != "" {
				app.Header().Set("Etag", etag)
			}
			http.ServeContent(app, r, "index.html", modified, strings.NewReader("page"))
			response := app.Result()
			response.Request = r
			return response, nil
		})
		cookie := sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)
		load := func(headers ...string) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			s.ServeHTTP(w, newRequest("GET", ideOrigin, slices.Concat(frameIn(previewOrigin), headers, []string{"Cookie", cookie})...))
			return w
		}
		stored := load().Header().Get("Etag")
		unchanged := load("If-None-Match", stored)
		equal(t, name+", unchanged", unchanged.Code, http.StatusNotModified)
		equal(t, name+", after the 304", unchanged.Header().Get("Cache-Control"), "private, no-cache")

		modified, etag = time.Now(), strings.Replace(etag, "first", "second", 1)
		equal(t, name+", changed", load("If-None-Match", stored).Code, http.StatusOK)
	}
}
