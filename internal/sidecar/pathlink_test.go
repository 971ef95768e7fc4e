package sidecar

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	hookSecret = "JBSWY3DPEHPK3PXPJBSWY3DPEH"
	hookBase   = previewOrigin + access.PathLinkPrefix + hookSecret
)

// setPathLinks gives the endpoint "preview" of a running sidecar these links.
func setPathLinks(t *testing.T, s *Sidecar, links ...access.PathLink) {
	p := testPolicy()
	e := p.Endpoints["preview"]
	e.PathLinks = links
	p.Endpoints["preview"] = e
	writePolicy(t, s.policies.directory, p)
	check(t, s.policies.Reload())
}

func hookFor(path string, lifetime time.Duration) access.PathLink {
	return access.PathLink{Name: "hook", Digest: access.LinkDigest(hookSecret), Path: path, Until: time.Now().Add(lifetime).Unix()}
}

func TestWhatAPathLinkOpens(t *testing.T) {
	var seen *http.Request
	s := start(t, func(r *http.Request) (*http.Response, error) {
		seen = r
		return teapot(r)
	})
	var log strings.Builder
	s.tokens.log = slog.New(slog.NewTextHandler(&log, nil))
	blank := hookFor("/", time.Hour)
	blank.Digest = access.LinkDigest("")
	setPathLinks(t, s, hookFor("/hooks/git", time.Hour), hookFor("/second", time.Hour), hookFor("/ended", -time.Second), blank)
	inHeader, owner := []string{access.TokenHeader, hookSecret}, []string{"Cookie", sessionCookie(t, key, access.SessionType, previewOrigin, time.Hour, ana)}
	for _, tc := range []struct {
		method, address string
		headers         []string
		// want is the URI that the app gets, or the status and a part of the refusal.
		want string
	}{
		{"POST", hookBase + "/hooks/git", nil, "/hooks/git"},
		{"DELETE", hookBase + "/hooks/git/a%20b/?x=%2F..&y;z", nil, "/hooks/git/a%20b/?x=%2F..&y;z"},
		{"OPTIONS", hookBase + "/hooks/git", []string{"Origin", ideOrigin, "Access-Control-Request-Method", "PUT"}, "/hooks/git"},
		{"GET", hookBase + "/second", pageLoad, "/second"},
		{"POST", hookBase + "/hooks/git", []string{"Origin", otherOrigin, "Sec-Fetch-Site", "cross-site"}, "/hooks/git"},
		{"PUT", previewOrigin + "/hooks/git/x", inHeader, "/hooks/git/x"},

		{"POST", hookBase, nil, "403 opens only /hooks/git"},
		{"POST", hookBase + "/admin", owner, "403 opens only"},
		{"POST", hookBase + "/hooks/github", nil, "403 opens only"},
		{"POST", hookBase + "/ended", nil, "403 opens only"},
		{"POST", hookBase + "/hooks/git/../../admin", nil, "403 only dots"},
		{"POST", hookBase + "/hooks/git/%2e%2e/x", nil, "403 only dots"},
		{"POST", hookBase + "//hooks/git", nil, "403 empty segment"},
		{"POST", hookBase + `/hooks/git/"%2f..%2f..%2fadmin`, nil, "403 only dots"},
		{"GET", previewOrigin + "/admin", append(inHeader, owner...), "403 opens only"},
		{"GET", previewOrigin + access.AppStatePath, inHeader, "403 opens only"},
		{"GET", hookBase + "/hooks/git", []string{"Connection", "Upgrade", "Upgrade", "h2c"}, "403 no other upgrade"},
		{"GET", hookBase + "/hooks/git", []string{"Connection", "Upgrade", "Upgrade", "websocket", "Upgrade", "h2c"}, "403 no other upgrade"},
		{"GET", hookBase + "X/hooks/git", append(pageLoad, owner...), "403 does not work"},
		{"POST", previewOrigin + access.PathLinkPrefix + "/x", nil, "403 does not work"},
		{"POST", previewOrigin + access.PathLinkPrefix + access.LinkDigest(hookSecret) + "/hooks/git", nil, "403 does not work"},
		{"POST", strings.Replace(hookBase, previewOrigin, ideOrigin, 1) + "/hooks/git", nil, "403 does not work"},
		{"POST", ideOrigin + "/hooks/git", inHeader, "401 nor the secret of a link"},
		{"POST", previewOrigin + "/hooks/git", nil, "401 not logged in"},
	} {
		seen = nil
		w, what := httptest.NewRecorder(), fmt.Sprint(tc.method, " ", tc.address, " ", tc.headers)
		s.ServeHTTP(w, newRequest(tc.method, tc.address, tc.headers...))
		equal(t, what+": redirects and cookies", w.Header().Get("Location")+w.Header().Get("Set-Cookie"), "")
		if status, says, isRefused := strings.Cut(tc.want, " "); isRefused {
			equal(t, what+": "+w.Body.String(), fmt.Sprint(w.Code, strings.Contains(w.Body.String(), says), seen == nil), status+" true true")
		} else if seen == nil {
			t.Errorf("%s: got %d %s", what, w.Code, w.Body)
		} else {
			equal(t, what, []string{seen.Method, seen.URL.RequestURI(), seen.Header.Get("X-Forwarded-User")}, []string{tc.method, tc.want, "system:link:hook"})
		}
	}
	equal(t, "the log has refusals, and the secret", []bool{strings.Contains(log.String(), "user=system:link:hook"), strings.Contains(log.String(), hookSecret)}, []bool{true, false})
}

func TestWhatTheAppGetsByAPathLink(t *testing.T) {
	var header http.Header
	s := start(t, func(r *http.Request) (*http.Response, error) {
		header = r.Header
		return teapot(r)
	})
	setPathLinks(t, s, hookFor("/hooks", time.Hour))
	s.ServeHTTP(httptest.NewRecorder(), newRequest("POST", hookBase+"/hooks",
		"X-Hub-Signature-256", "sha256=abc", "Authorization", "Bearer own", "Cookie", "app=1; "+sessionCookie(t, key, access.SessionType, previewOrigin, time.Hour, ana),
		access.TokenHeader, hookSecret, "Referer", hookBase+"/hooks", "X-Added-By-A-Router", hookBase, "X-Gitlab-Token", hookSecret,
		"X-Rewrite-Url", "/admin", "X_Original_URL", "/admin", "X-Forwarded-Url", "/admin", "Destination", "/admin"))
	equal(t, "the app's own headers", []string{header.Get("X-Hub-Signature-256"), header.Get("Authorization"), header.Get("Cookie")}, []string{"sha256=abc", "Bearer own", "app=1"})
	for _, hidden := range []string{hookSecret, "/admin", ana.User} {
		equal(t, fmt.Sprint(hidden, " is in ", header), strings.Contains(fmt.Sprint(header), hidden), false)
	}
	for _, tc := range []struct{ from, authorization, want string }{
		{"", "Basic YTpi", "app=1 Basic YTpi"}, {ideOrigin, "Basic YTpi", "app=1 Basic YTpi"}, {otherOrigin, "Basic YTpi", " "}, {otherOrigin, "Bearer own", " Bearer own"},
	} {
		s.ServeHTTP(httptest.NewRecorder(), newRequest("POST", hookBase+"/hooks", "Origin", tc.from, "Cookie", "app=1", "Authorization", tc.authorization))
		equal(t, "the app's credentials in a request from "+tc.from, header.Get("Cookie")+" "+header.Get("Authorization"), tc.want)
	}
}

func TestAPathLinksStreamEndsWithIt(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *Sidecar){
		"expired":    func(*testing.T, *Sidecar) { time.Sleep(time.Hour) },
		"taken back": func(t *testing.T, s *Sidecar) { setPathLinks(t, s) },
		"narrowed":   func(t *testing.T, s *Sidecar) { setPathLinks(t, s, hookFor("/hooks/git", time.Hour)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var open *http.Request
			s := start(t, func(r *http.Request) (*http.Response, error) {
				open = r
				<-r.Context().Done()
				return nil, io.ErrUnexpectedEOF
			})
			// It outlasts the longest session.
			setPathLinks(t, s, hookFor("/hooks", 3*time.Hour))
			go s.ServeHTTP(httptest.NewRecorder(), newRequest("GET", hookBase+"/hooks"))
			time.Sleep(2 * time.Hour)
			synctest.Wait()
			equal(t, name+": it is open before", open.Context().Err() == nil, true)
			end(t, s)
			time.Sleep(reloadInterval)
			synctest.Wait()
			w := httptest.NewRecorder()
			s.ServeHTTP(w, newRequest("GET", hookBase+"/hooks"))
			equal(t, name+": it is open, and the next request", fmt.Sprint(open.Context().Err() == nil, w.Code), "false 403")
		})
	}
}
