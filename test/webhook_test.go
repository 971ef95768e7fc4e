package test

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func signatureOf(body []byte) string {
	mac := hmac.New(sha256.New, []byte("the app's own key"))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// startWebhookApp runs an app that checks each request's signature, and records all that it gets but the body.
func startWebhookApp(t *testing.T) (port int, seen *transcript) {
	seen = new(transcript)
	return serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(seen, r.Method, r.RequestURI, r.Header)
		fmt.Fprint(w, r.Method, " ", r.RequestURI, " signed: ", r.Header.Get("X-Hub-Signature-256") == signatureOf(body))
	})), seen
}

// deliver sends a signed request as a webhook does: with no cookie, and following no redirect.
func (l *logins) deliver(method, address string, headers ...string) string {
	body := make([]byte, 200<<10)
	rand.Read(body)
	request := must(http.NewRequestWithContext(l.t.Context(), method, address, bytes.NewReader(body)))(l.t)
	request.Header.Set("X-Hub-Signature-256", signatureOf(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	c := l.browser()
	c.Jar, c.CheckRedirect = nil, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	got := do(c, request)
	return fmt.Sprint(got.code, " ", got.body)
}

func TestAWebhookGetsInByItsLink(t *testing.T) {
	l := beginLoginsWithLinks(t)
	port, seen := startWebhookApp(t)
	shop := l.protect(map[string]int{"api": port, "ide": l.appPort}, nil)
	api, name, ana := shop["api"], l.namespace+"/shop", l.consoleOf(person("ana"))
	l.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
	ana.begin("share", name, "api", "--path", "/hooks/git").fails("and --link")
	ana.begin("share", name, "api", "--link", "--path", "").fails("--path needs a path")
	job := ana.begin("share", name, "api", "--link", "--path", "/hooks/git")
	link, secret, made := strings.TrimSpace(job.succeeds()), job.tells(access.TokenHeader+`: (\w+)`), job.tells(`Share (\S+) opens`)
	awaitCode(t, l.httpClient(), link, http.StatusOK)

	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"} {
		equal(t, method, l.deliver(method, link), "200 "+method+" /hooks/git signed: true")
	}
	equal(t, "below its path", l.deliver("POST", link+"/push/?a=%2F&b", "Referer", link), "200 POST /hooks/git/push/?a=%2F&b signed: true")
	equal(t, "with the secret in a header", l.deliver("POST", api+"/hooks/git/push", access.TokenHeader, secret), "200 POST /hooks/git/push signed: true")
	contains(t, seen.String(), "X-Forwarded-User:[system:link:"+made+"]")

	t.Log("other paths, as curl sends them unchanged")
	before, base := seen.String(), strings.TrimSuffix(link, "/hooks/git")
	for _, path := range []string{
		"", "/", "/admin", "/hooks", "/hooks/github", "/hooks/git/..", "/hooks/git/../../admin", "/hooks/git/%2e%2e/%2E%2E/admin", "/hooks/git/.%2e/x",
		"/hooks/git/..%2f..%2fadmin", "/hooks/git/..%5cx", "/hooks/git/..;/x", "/hooks/git/%252e%252e/x", "//admin", "/hooks/git//../../admin",
		"/hooks/git/../../../../../admin", "/hooks/git/../../../../../healthz/../admin", access.AppStatePath,
	} {
		for _, args := range [][]string{{base + path}, {"-H", access.TokenHeader + ": " + secret, api + path}} {
			status := ana.beginTool("curl", append([]string{"-sS", "--cacert", ana.caFile, "--path-as-is", "-o", "/dev/null", "-w", "%{http_code}", "-d", "x"}, args...)...).succeeds()
			equal(t, fmt.Sprint(args, " gets ", status, ", which is a refusal"), status == "400" || status == "401" || status == "403", true)
		}
	}
	contains(t, l.deliver("POST", strings.Replace(link, api, shop["ide"], 1)), "403 This link does not work")
	contains(t, navigate(l.browser(), api+access.LinkPath+"?token="+secret).body, "This link does not work")
	equal(t, "what the app has got since", seen.String(), before)
	equal(t, "where the secret is", strings.Count(seen.String()+l.log()+l.sidecarLog.String()+l.controller.Log()+l.policyText()+l.kubectl("", "get", "wrs", "-o", "yaml"), secret), 0)

	t.Log("how it ends")
	answers := func(what, link string, code int) {
		t.Helper()
		t.Log(what)
		awaitCode(t, l.httpClient(), link, code)
	}
	l.reconfigure(settings{"shares.links": "false"})
	answers("links are switched off", link, http.StatusForbidden)
	l.awaitShare(made, v1alpha1.ShareFailed, "shares.links")
	l.reconfigure(settings{"shares.links": "true"})
	answers("and on again", link, http.StatusOK)
	ana.begin("share", name, "--revoke", made).succeeds()
	answers("it is taken back", link, http.StatusForbidden)

	const byHand = "0123456789abcdef"
	link = access.PathLinkURL(shop["ide"], byHand, "/socket")
	l.createShare("hand", "shop", "endpoint: ide, path: /socket, pathLinkDigest: "+strings.ToUpper(access.LinkDigest(byHand)))
	answers("one is made by hand", link, http.StatusOK)
	socket := must(dial(t, l.httpClient(), link, nil))(t)
	equal(t, "its WebSocket echoes", echoes(t, socket), true)
	l.endShareAt("hand", time.Now().Add(2*time.Second))
	eventually(t, "its WebSocket has ended", func() bool { return !echoes(t, socket) })
	answers("it has expired", link, http.StatusForbidden)

	for spec, cause := range map[string]string{
		"users: [bo@example.com], path: /hooks":                                            "together",
		"pathLinkDigest: " + access.LinkDigest("x"):                                        "together",
		"users: [bo@example.com], path: /hooks, pathLinkDigest: " + access.LinkDigest("x"): "into another share",
		"path: hooks, pathLinkDigest: " + access.LinkDigest("x"):                           "spec.path",
	} {
		contains(t, fmt.Sprint(l.tryShare("bad", "routing: shop, endpoint: api, "+spec)), cause)
	}
	l.loggedNoError()
}
