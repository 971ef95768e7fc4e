package sidecar

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// browser keeps cookies, follows redirects and does what our pages' script does, against one sidecar and a stand-in login service.
type browser struct {
	t       *testing.T
	sidecar *Sidecar
	jar     http.CookieJar
	id      string
	// unreachable is an origin at which a page's calls fail.
	unreachable string
	// dropsPort makes the router send Host without its port.
	dropsPort bool

	// The login service grants to who, with this decision. With nobody, it shows its form, which is a 202.
	who      access.Identity
	decision *access.Decision
	// isProviderDown makes it answer a renewal with no grant.
	isProviderDown bool
	// asked are the requests that it has had.
	asked []access.Request
}

// withBrowser runs a test on a fake clock. Its apps respond with 418, except at /stream, where they hang.
func withBrowser(t *testing.T, who access.Identity, test func(*browser)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := start(t, func(r *http.Request) (*http.Response, error) {
			if r.URL.Path == "/stream" {
				<-r.Context().Done()
			}
			return teapot(r)
		})
		time.Sleep(time.Second / 2)
		test(newBrowser(t, p, "first", who))
	})
}

func newBrowser(t *testing.T, p *Sidecar, id string, who access.Identity) *browser {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &browser{t: t, sidecar: p, jar: jar, id: id, who: who}
}

func sign[T any](t *testing.T, signer jose.JSONWebKey, tokenType, audience string, lifetime time.Duration, content T) string {
	token, err := access.Sign(jose.SigningKey{Algorithm: access.GrantAlgorithm, Key: signer}, tokenType, audience, time.Now().Add(lifetime), content)
	check(t, err)
	return token
}

func (b *browser) grant(asked access.Request) access.Grant {
	return access.Grant{Login: access.Login{Identity: b.who, Browser: b.id, AuthTime: time.Now().Unix()}, Challenge: asked.Challenge, Decision: b.decision}
}

func (b *browser) loginService(w http.ResponseWriter, r *http.Request) {
	asked, prompt := access.ReadRequest(r.URL.Query())
	b.asked = append(b.asked, asked)
	switch {
	case b.isProviderDown && prompt == access.PromptRenew:
		web.Redirect(w, asked.Callback("", ""))
	case b.who.User != "" && r.URL.Path == access.StartPath:
		web.Redirect(w, asked.Callback(access.ParamGrant, sign(b.t, published, access.AgedGrantType, asked.Origin, time.Minute, b.grant(asked))))
	case prompt == access.PromptNone:
		web.Redirect(w, asked.Callback("", ""))
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

// send makes one request.
func (b *browser) send(r *http.Request) *httptest.ResponseRecorder {
	w, address := httptest.NewRecorder(), *r.URL
	for _, cookie := range b.jar.Cookies(&address) {
		r.AddCookie(cookie)
	}
	if "https://"+r.Host == loginOrigin {
		b.loginService(w, r)
	} else {
		if b.dropsPort {
			r.Host = address.Hostname()
		}
		b.sidecar.ServeHTTP(w, r.WithContext(b.t.Context()))
		fitsRouter(b.t, r, w)
	}
	b.jar.SetCookies(&address, w.Result().Cookies())
	return w
}

var taskElement = regexp.MustCompile(`id="task">(.*?)</script>`)

// get returns the last response and its URL.
func (b *browser) get(address string, headers ...string) (*httptest.ResponseRecorder, string) {
	b.t.Helper()
	for range 20 {
		w, task := b.send(newRequest("GET", address, headers...)), web.Task{}
		if found := taskElement.FindSubmatch(w.Body.Bytes()); found != nil {
			check(b.t, json.Unmarshal(found[1], &task))
		}
		for _, call := range task.Calls {
			if !strings.HasPrefix(call.URL, b.unreachable+"/") {
				b.get(call.URL, "Sec-Fetch-Mode", "no-cors", "Sec-Fetch-Site", "same-site")
			}
		}
		if task.Name == web.TaskFinishLogin {
			headers = append([]string{"Sec-Fetch-Site", "same-origin"}, headers...)
		}
		next := cmp.Or(w.Header().Get("Location"), task.Next)
		if next == "" {
			return w, address
		}
		address = next
	}
	b.t.Fatal("it goes round in circles at", address)
	return nil, ""
}

func (b *browser) status(address string, headers ...string) int {
	b.t.Helper()
	w, _ := b.get(address, headers...)
	return w.Code
}

// open is a page load that has to end at the app.
func (b *browser) open(address string) {
	b.t.Helper()
	if w, at := b.get(address, pageLoad...); w.Code != http.StatusTeapot || at != address {
		b.t.Fatalf("%s ends at %s with %d", address, at, w.Code)
	}
}

// stream opens a connection, and returns a function that tells whether it is still open.
func (b *browser) stream(origin string) (isOpen func() bool) {
	ended := make(chan struct{}, 1)
	go func() {
		b.send(newRequest("GET", origin+"/stream"))
		ended <- struct{}{}
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return len(ended) == 0
	}
}

// updatePolicy changes the mounted policy, as the kubelet does, and waits for the reload.
func (b *browser) updatePolicy(change func(*access.Policy)) {
	policy := testPolicy()
	change(&policy)
	writePolicy(b.t, b.sidecar.policies.directory, policy)
	time.Sleep(reloadInterval)
	synctest.Wait()
	b.sidecar.policies.Current().secret.client.http = keysClient(http.StatusOK)
}

func (b *browser) post(address string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, address, strings.NewReader(form.Encode()))
	r.Header = newRequest("POST", address, append(headers, "Content-Type", "application/x-www-form-urlencoded")...).Header
	return b.send(r)
}
