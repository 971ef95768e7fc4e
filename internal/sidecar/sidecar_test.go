package sidecar

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func serve(p *Sidecar, r *http.Request) int {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w.Code
}

func TestEveryMiddlewareRuns(t *testing.T) {
	p := start(t, teapot)
	owner := sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    int
	}{
		{"all pass", newRequest("GET", ideOrigin, "Cookie", owner), 418},
		{"resolveTarget", newRequest("GET", "https://unknown.example.com", "Cookie", owner), 403},
		{"a health check", newRequest("GET", "http://10.0.0.1:14180"+access.HealthPath), 200},
		{"Google's", newRequest("GET", "http://10.0.0.1/", "User-Agent", "GoogleHC/1.0"), 200},
		{"which opens nothing", newRequest("GET", ideOrigin+"/index.html", "User-Agent", "GoogleHC/1.0"), 401},
		{"serveOwnPaths", newRequest("GET", ideOrigin+access.CallbackPath), 403},
		{"servePreflight", newRequest("OPTIONS", ideOrigin, "Origin", previewOrigin, "Access-Control-Request-Method", "PUT"), 204},
		{"authenticate", newRequest("GET", ideOrigin+"/"), 401},
		{"authorise", newRequest("GET", ideOrigin, "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, guest)), 403},
		{"checkSource", newRequest("POST", ideOrigin, "Cookie", owner, "Origin", otherOrigin), 403},
		{"refreshSession", newRequest("GET", ideOrigin, "Accept", "text/html", "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Minute, ana)), 302},
	} {
		equal(t, tc.name, serve(p, tc.request), tc.want)
	}
}

func TestForward(t *testing.T) {
	var seen *http.Request
	p := start(t, func(r *http.Request) (*http.Response, error) {
		seen = r
		response := respond(r, http.StatusOK, "")
		response.Header["Set-Cookie"] = []string{access.SessionCookie + "=planted", "theme=light"}
		return response, nil
	})
	r, w := newRequest("GET", ideOrigin+"/a?b;c", "Cookie", access.SessionCookie+"=x; theme=dark", "Authorization", "Bearer app", "User-Agent", "test",
		"X-Forwarded-User", "root", "X_Forwarded_Email", "root", "Remote-Groups", "root", "X-Forwarded-Host", "other.example", "X-Forwarded-For", "192.0.2.7"), httptest.NewRecorder()
	forward(t, p, w, r, ide, ana)
	equal(t, "URL", seen.URL.String(), "http://127.0.0.1:3100/a?b;c")
	equal(t, "headers", seen.Header, http.Header{
		"Authorization": {"Bearer app"}, "Cookie": {"theme=dark"}, "User-Agent": {"test"},
		"X-Forwarded-User": {ana.User}, "X-Forwarded-Email": {ana.User},
		"X-Forwarded-For": {"192.0.2.7"}, "X-Forwarded-Host": {"shop-ide.example.com"}, "X-Forwarded-Port": {"443"}, "X-Forwarded-Proto": {"https"},
	})
	equal(t, "cookies set", w.Header()["Set-Cookie"], []string{"theme=light"})
	equal(t, "tracked connections", len(p.connections.open), 0)
}

func TestWhatALocalAppSees(t *testing.T) {
	local := ide
	local.app.Localhost = true
	for from, want := range map[string]string{ideOrigin: "http://localhost:3100", previewOrigin: previewOrigin, ideOrigin + ".example": ideOrigin + ".example"} {
		var seen *http.Request
		p := start(t, func(r *http.Request) (*http.Response, error) {
			seen = r
			return teapot(r)
		})
		r := newRequest("GET", ideOrigin+"/", "Origin", from, "Referer", from+"/a", "User-Agent", "test", "X-Forwarded-Port", "443", "X-Forwarded-For", "192.0.2.7")
		forward(t, p, httptest.NewRecorder(), r, local, access.Identity{User: "ana", ByName: true, Groups: []string{"team"}})
		equal(t, "host", seen.Host, "localhost:3100")
		equal(t, from, seen.Header, http.Header{"Origin": {want}, "Referer": {want + "/a"}, "User-Agent": {"test"}, "X-Forwarded-For": {"192.0.2.7"}, "X-Forwarded-User": {"ana"}})
	}
}

func TestAnAppThatDoesNotAnswer(t *testing.T) {
	p := start(t, func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") })
	equal(t, "status", serve(p, newRequest("GET", ideOrigin, "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana))), 502)
}

func TestOpenConnectionsAreCut(t *testing.T) {
	for _, tc := range []struct {
		name   string
		change func(t *testing.T, directory string)
		// then is the status of the response to the next request.
		then int
	}{
		{"removed", func(t *testing.T, directory string) {
			policy := testPolicy()
			policy.People = access.People{}
			writePolicy(t, directory, policy)
		}, 403},
		{"session over", func(*testing.T, string) { time.Sleep(time.Hour) }, 401},
		{"policy unreadable", func(t *testing.T, directory string) {
			check(t, os.WriteFile(filepath.Join(directory, access.PolicyFile), []byte("{"), 0o600))
		}, 503},
		{"key too short", func(t *testing.T, directory string) {
			check(t, os.WriteFile(filepath.Join(directory, access.SessionKeyFile), key[1:], 0o600))
		}, 503},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := start(t, func(r *http.Request) (*http.Response, error) {
					<-r.Context().Done()
					return nil, r.Context().Err()
				})
				r := newRequest("GET", ideOrigin, "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)).WithContext(t.Context())
				ended := make(chan int, 1)
				go func() { ended <- serve(p, r) }()
				waitForReload := func() {
					time.Sleep(2 * reloadInterval)
					synctest.Wait()
				}
				waitForReload()
				equal(t, "connections ended before the change", len(ended), 0)
				tc.change(t, p.policies.directory)
				waitForReload()
				if len(ended) == 0 {
					t.Fatal("the connection is still open")
				}
				equal(t, "the next request", serve(p, r), tc.then)
			})
		})
	}
}

func BenchmarkRequest(b *testing.B) {
	p := start(b, func(r *http.Request) (*http.Response, error) { return respond(r, http.StatusOK, "body"), nil })
	r := newRequest("GET", ideOrigin+"/", "Cookie", sessionCookie(b, key, access.SessionType, ideOrigin, time.Hour, ana))
	b.ReportAllocs()
	for b.Loop() {
		if status := serve(p, r); status != http.StatusOK {
			b.Fatal(status)
		}
	}
}
