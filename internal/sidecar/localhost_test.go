package sidecar

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// rewritten returns a header of an app's response as the browser gets it.
func rewritten(t *testing.T, app access.App, name, value string) string {
	p := start(t, func(r *http.Request) (*http.Response, error) {
		response := respond(r, http.StatusFound, "")
		response.Header.Set(name, value)
		return response, nil
	})
	changed := testPolicy()
	changed.OpenOrigins = map[int32]string{3000: "https://shop-site.example.com:8443"}
	changed.Endpoints["ssh"] = access.Endpoint{App: access.App{Port: 22, Protocol: access.ProtocolTCP}}
	writePolicy(t, p.policies.directory, changed)
	check(t, p.policies.Reload())
	w, at := httptest.NewRecorder(), setApp(t, p, app)
	forward(t, p, w, newRequest("GET", ideOrigin+"/"), at, ana)
	return w.Header().Get(name)
}

func TestRedirectsToLocalhostLeadToThePublicAddress(t *testing.T) {
	for location, want := range map[string]string{
		"http://localhost:3100/lab?a=b%2Fc#d": ideOrigin + "/lab?a=b%2Fc#d", "https://127.0.0.1:3100": ideOrigin, "//[::1]:3100/a": ideOrigin + "/a",
		"http://LOCALHOST:8080/other": previewOrigin + "/other", "http://localhost:3000/open": "https://shop-site.example.com:8443/open",
		"/lab": "", "http://localhost:31000/": "", "http://localhost:22/": "", "http://localhost/": "",
		"http://localhost:3100@other.example/": "", "http://other.example:3100/": "", "%zz": "",
	} {
		equal(t, location, rewritten(t, access.App{Port: 3100, Localhost: true}, "Location", location), cmp.Or(want, location))
		equal(t, location+" from an app that knows its host", rewritten(t, ide.app, "Location", location), location)
	}
}

func TestCookiesForLocalhostAreBoundToThePublicHost(t *testing.T) {
	for cookie, want := range map[string]string{
		"id=1; Domain=localhost; Path=/": "id=1; Path=/", "id=1;domain = .LocalHost": "id=1", "id=1; Secure; Domain=127.0.0.1": "id=1; Secure",
		"domain=localhost; Path=/": "", "id=1; Domain=example.com": "", `id="a b"; Partitioned; Priority=High`: "",
	} {
		equal(t, cookie, rewritten(t, access.App{Port: 3100, Localhost: true}, "Set-Cookie", cookie), cmp.Or(want, cookie))
	}
}
