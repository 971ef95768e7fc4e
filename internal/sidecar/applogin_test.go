package sidecar

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	callbackURL    = ideOrigin + "/saml/acs"
	providerOrigin = "https://id.example.org"
)

// postCallback sends a form to a sidecar whose editor has a loginCallbackPath. It returns what the app has got, if anything.
func postCallback(t *testing.T, address, body string, headers ...string) (_ *httptest.ResponseRecorder, atApp string) {
	p := start(t, func(r *http.Request) (*http.Response, error) {
		got, _ := io.ReadAll(r.Body)
		atApp = string(got)
		return teapot(r)
	})
	changed := testPolicy()
	changed.Suffixes = []string{"other.example"}
	changed.Endpoints["ide"] = access.Endpoint{App: ide.app, LoginCallbackPath: "/saml/acs"}
	writePolicy(t, p.policies.directory, changed)
	check(t, p.policies.Reload())
	r, w := httptest.NewRequest(http.MethodPost, address, strings.NewReader(body)), httptest.NewRecorder()
	// The first value of a header counts.
	r.Header = newRequest("POST", address, append(append(headers, pageLoad...), "Sec-Fetch-Site", "cross-site", "Content-Type", "application/x-www-form-urlencoded")...).Header
	p.ServeHTTP(w, r)
	fitsRouter(t, r, w)
	return w, atApp
}

func TestAFormFromAnAppsProviderNeedsAClick(t *testing.T) {
	page, atApp := postCallback(t, callbackURL+"?a=b", "z=1&SAMLResponse=%22%3E%3Cb%3E+%2B&z=2&action=", "Origin", providerOrigin)
	var fields []string
	for _, found := range regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)">`).FindAllStringSubmatch(page.Body.String(), -1) {
		fields = append(fields, html.UnescapeString(found[1]+"="+found[2]))
	}
	equal(t, "the fields", fields, []string{"z=1", `SAMLResponse="><b> +`, "z=2", "action="})
	for _, part := range []string{providerOrigin + " has sent a form", `action="` + callbackURL + `?a=b"`} {
		equal(t, "the page has "+part, strings.Contains(page.Body.String(), part), true)
	}
	equal(t, "the page sends the form by itself", strings.Contains(page.Body.String(), `id="task"`), false)
	equal(t, "what the app has got", atApp, "")

	own := []string{"Sec-Fetch-Site", "same-origin", "Origin", ideOrigin}
	for name, tc := range map[string]struct {
		who  access.Identity
		want string
	}{"the owner": {ana, "z=1"}, "another endpoint's guest": {guest, ""}} {
		_, atApp = postCallback(t, callbackURL, "z=1", append(own, "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, tc.who))...)
		equal(t, "after a click by "+name, atApp, tc.want)
	}
	_, atApp = postCallback(t, callbackURL, "z=1", own...)
	equal(t, "after a click with no session", atApp, "")
}

func TestWhichFormsGetThatClick(t *testing.T) {
	fromProvider := []string{"Origin", providerOrigin}
	viaWorker := []string{"Sec-Fetch-Site", "same-origin", "Sec-Fetch-Mode", "same-origin", "Sec-Fetch-Dest", "empty", "Accept", "text/html,application/xhtml+xml"}
	for name, tc := range map[string]struct {
		address, body string
		headers       []string
		status        int
	}{
		"the largest form":                  {callbackURL, strings.Repeat("a", maxCallbackBytes), fromProvider, 200},
		"a provider on the same site":       {callbackURL, "a=b", []string{"Origin", "https://sso.example.com", "Sec-Fetch-Site", "same-site"}, 200},
		"a name with the length of a hash":  {callbackURL, "a=b", []string{"Origin", "https://sso-preproduction.example.org"}, 200},
		"a service worker in Firefox":       {callbackURL, "a=b", append(viaWorker, "Origin", "null", "Referer", providerOrigin+"/"), 200},
		"a worker that hides the sender":    {callbackURL, "a=b", append(viaWorker, "Origin", ideOrigin, "Referer", ideOrigin+"/worker.js"), 403},
		"another workspace":                 {callbackURL, "a=b", []string{"Origin", "https://blog-web-abcdefghijklm.example.com"}, 403},
		"one under another suffix":          {callbackURL, "a=b", []string{"Origin", "http://Blog-Web-abcdefghijklm.other.example.:8080"}, 403},
		"one whose host is only a hash":     {callbackURL, "a=b", []string{"Origin", "https://abcdefghijklm.other.example"}, 403},
		"one behind a service worker":       {callbackURL, "a=b", append(viaWorker, "Referer", "https://blog-web-abcdefghijklm.example.com/"), 403},
		"no sender":                         {callbackURL, "a=b", []string{"Origin", "null"}, 403},
		"a frame":                           {callbackURL, "a=b", append([]string{"Sec-Fetch-Dest", "iframe"}, fromProvider...), 403},
		"a script":                          {callbackURL, "a=b", append([]string{"Sec-Fetch-Mode", "no-cors", "Sec-Fetch-Dest", "empty"}, fromProvider...), 403},
		"another path":                      {ideOrigin + "/delete", "a=b", fromProvider, 403},
		"a path below it":                   {callbackURL + "/../../delete", "a=b", fromProvider, 403},
		"another spelling":                  {ideOrigin + "/saml%2Facs", "a=b", fromProvider, 403},
		"an endpoint without the attribute": {previewOrigin + "/saml/acs", "a=b", fromProvider, 403},
		"too large":                         {callbackURL, strings.Repeat("a", maxCallbackBytes+1), fromProvider, 413},
		"too many fields":                   {callbackURL, strings.Repeat("a&", maxCallbackFields) + "a", fromProvider, 413},
		"an upload":                         {callbackURL, "a=b", append([]string{"Content-Type", "multipart/form-data"}, fromProvider...), 415},
		"a broken escape":                   {callbackURL, "a=%zz&b=c", fromProvider, 400},
		"not UTF-8":                         {callbackURL, "a=%ff&b=c", fromProvider, 400},
	} {
		origin, _ := access.OriginOf(tc.address)
		page, atApp := postCallback(t, tc.address, tc.body, append(tc.headers, "Cookie", sessionCookie(t, key, access.SessionType, origin, time.Hour, ana))...)
		equal(t, name, page.Code, tc.status)
		equal(t, name+" gets a button, and reaches the app", []bool{strings.Contains(page.Body.String(), "<form"), atApp != ""}, []bool{tc.status == 200, false})
	}
}
