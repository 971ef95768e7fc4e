package test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// signOut presses the button. It makes none of the calls that the page's script would make.
func (l *logins) signOut(c *http.Client) string {
	return send(c, http.MethodPost, l.loginURL+access.LogoutPath, "Origin", l.loginURL, "Accept", "text/html").body
}

// copyOf returns another browser with the cookies that c has for the login service and for the other addresses.
func (l *logins) copyOf(c *http.Client, addresses ...string) *http.Client {
	copied := l.browser()
	for _, address := range append(addresses, l.loginURL) {
		u := must(url.Parse(address))(l.t)
		copied.Jar.SetCookies(u, c.Jar.Cookies(u))
	}
	return copied
}

// cookiesFor returns the Cookie header that c would send to an address.
func (l *logins) cookiesFor(c *http.Client, address string) string {
	r := &http.Request{Header: http.Header{}}
	for _, cookie := range c.Jar.Cookies(must(url.Parse(address))(l.t)) {
		r.AddCookie(cookie)
	}
	return r.Header.Get("Cookie")
}

// awaitSignedOut waits until no replica of the login service accepts a browser's session.
func (l *logins) awaitSignedOut(c *http.Client) {
	l.t.Helper()
	for _, address := range l.addresses {
		eventually(l.t, "the replica at "+address+" refuses the session", func() bool {
			return fetch(http.DefaultClient, "http://"+address, "Cookie", l.cookiesFor(c, l.loginURL)).code == http.StatusUnauthorized
		})
	}
}

func (l *logins) signOutsOf(user string) *v1alpha1.WorkspaceSignOut {
	var list v1alpha1.WorkspaceSignOutList
	check(l.t, l.List(l.t.Context(), &list, client.InNamespace(l.namespace)))
	for i := range list.Items {
		if list.Items[i].Spec.User == user {
			return &list.Items[i]
		}
	}
	return &v1alpha1.WorkspaceSignOut{}
}

// No page's script runs here, so the sidecars learn of these sign-outs from the controller alone.
func TestASignOutHoldsAtEveryPod(t *testing.T) {
	l := beginLogins(t, "ingress")
	const people = "{owner: ana@example.com, users: [bo@example.com]}"
	shop, paused := l.workspace("shop", people)["ide"], l.workspace("paused", people)["ide"]
	service, secondPod := l.service("shop"), l.startSidecar(l.mounts["shop"])
	// Traefik leaves out a pod that is not ready, but the controller must not.
	l.addPod(service, "127.0.0.1", secondPod, false)
	statusAt := func(port int, address string, c *http.Client) int {
		r := must(http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprint("http://127.0.0.1:", port), nil))(t)
		r.Host, r.Header = strings.TrimPrefix(address, "https://"), http.Header{"Cookie": {l.cookiesFor(c, address)}}
		return do(http.DefaultClient, r).code
	}
	logIn := func() *http.Client {
		c := l.signedIn(person("ana"))
		appSaw(t, navigate(c, shop))
		appSaw(t, navigate(c, paused))
		return c
	}
	awaitRefusedAtShop := func(c *http.Client) {
		t.Helper()
		awaitCode(t, c, shop, http.StatusUnauthorized)
		eventually(t, "the second pod refuses the session", func() bool { return statusAt(secondPod, shop, c) == http.StatusUnauthorized })
	}
	c, elsewhere := logIn(), logIn()
	copied, socket := l.copyOf(c, shop, paused), must(dial(t, c, shop, nil))(t)
	equal(t, "the copy, at both pods", []int{fetch(copied, shop).code, statusAt(secondPod, shop, copied)}, []int{200, 200})
	l.patch(l.routing("paused"), "spec: {stopped: true}")
	l.await("paused", stopped)

	contains(t, l.signOut(c), "The sign-out is recorded")
	l.awaitSignedOut(copied)
	awaitRefusedAtShop(copied)
	eventually(t, "the WebSocket has ended", func() bool { return !echoes(t, socket) })

	t.Log("a restart, and a start, with pods that have only the Secret")
	l.callsFail.Store(true)
	l.patch(l.routing("paused"), "spec: {stopped: false}")
	l.await("paused", ready)
	for name, address := range map[string]string{"shop": shop, "paused": paused} {
		eventually(t, "the Secret of "+name+" has the sign-out", func() bool {
			l.playKubelet(name, nil)
			return strings.Contains(string(must(os.ReadFile(filepath.Join(l.mounts[name], access.PolicyFile)))(t)), "signedOut")
		})
		pod := l.startSidecar(l.mounts[name])
		equal(t, "the old cookie and another browser's, at a new pod of "+name, []int{statusAt(pod, address, copied), statusAt(pod, address, elsewhere)}, []int{401, 200})
	}
	l.callsFail.Store(false)

	t.Log("the next login, and another person's over it")
	equal(t, "who is there", appSaw(t, l.open(c, linkOn(t, navigate(c, shop), "Log in"), person("ana"))).Header.Get("X-Forwarded-User"), "ana@example.com")
	copied = l.copyOf(c, shop)
	contains(t, l.open(c, l.loginURL+"/login?prompt=switch", person("bo")).body, "bo@example.com")
	l.awaitSignedOut(copied)
	awaitRefusedAtShop(c)
	equal(t, "who is there", appSaw(t, navigate(c, shop)).Header.Get("X-Forwarded-User"), "bo@example.com")
	appSaw(t, fetch(elsewhere, shop))
}

func TestSignOutsAreStored(t *testing.T) {
	l := beginLogins(t, "ingress")
	api, kubeconfig := l.loginAPI()
	l.restartWith(func(int) []string { return []string{"--kubeconfig", kubeconfig} })
	l.apply("shop", "access: {owner: ana@example.com}", endpoints(secure))
	l.await("shop", ready)
	writes := func() int { return api.seen("create workspacesignouts") + api.seen("update workspacesignouts") }

	t.Log("forged cookies")
	for _, c := range []*http.Client{l.browser(), l.signedIn(person("eve"))} {
		equal(t, "writes so far", writes(), 0)
		c.Jar.SetCookies(must(url.Parse(l.loginURL))(t), []*http.Cookie{{Name: access.CookiePrefix + "at-AAAAAAAAAAAAAAAA", Value: l.namespace + "/shop"}})
		l.signOut(c)
	}
	eves := l.signOutsOf("eve@example.com").Spec.Logins
	equal(t, "the stranger's entries, and the first one's workspace", fmt.Sprint(len(eves), eves[0].Workspace), "1")

	t.Log("sign-outs of one person at both replicas at once")
	var browsers []*http.Client
	for range 6 {
		browsers = append(browsers, l.signedIn(person("ana")))
	}
	var all sync.WaitGroup
	for i, c := range browsers {
		all.Go(func() {
			send(http.DefaultClient, http.MethodPost, "http://"+l.addresses[i%2]+access.LogoutPath, "Cookie", l.cookiesFor(c, l.loginURL))
		})
	}
	all.Wait()
	for _, c := range browsers {
		l.awaitSignedOut(c)
	}
	before := writes()
	contains(t, l.signOut(browsers[0]), "The sign-out is recorded")
	equal(t, "writes for a repeated sign-out", writes(), before)

	t.Log("a terminal")
	terminal, other := l.consoleOf(person("ana")), l.consoleOf(person("ana"))
	credential := must(os.ReadFile(terminal.credentialFile()))(t)
	equal(t, "auth logout", terminal.begin("auth", "logout").succeeds(), "Logged out.\n")
	check(t, os.WriteFile(terminal.credentialFile(), credential, 0o600))
	eventually(t, "the copy no longer works", func() bool { return terminal.begin("auth", "status").exitCode() != 0 })
	terminal.begin("auth", "status").fails("the login has been ended")
	other.begin("auth", "status").succeeds()

	t.Log("a failed write")
	api.failing(http.StatusInternalServerError, "update workspacesignouts")
	c := l.signedIn(person("ana"))
	contains(t, l.signOut(c), "could not be recorded")
	equal(t, "the browser itself", fetch(c, l.loginURL).code, http.StatusUnauthorized)
	other.begin("auth", "logout").fails("deleted from this machine", "has not been ended at the login service")
	other.begin("auth", "status").fails("not logged in")
	api.inject(nil)

	t.Log("a full record, in which one entry has expired")
	record := l.signOutsOf("ana@example.com")
	record.Spec.Logins[0].ExpiresAt = metav1.Unix(1e9, 0)
	for i := len(record.Spec.Logins); i < 256; i++ {
		record.Spec.Logins = append(record.Spec.Logins, v1alpha1.EndedLogin{ID: fmt.Sprint(i), ExpiresAt: metav1.NewTime(time.Now().Add(time.Hour))})
	}
	check(t, l.Update(t.Context(), record))
	contains(t, l.signOut(l.signedIn(person("ana"))), "The sign-out is recorded")
	c = l.signedIn(person("ana"))
	contains(t, l.signOut(l.copyOf(c)), "signed out too often")
	equal(t, "the entries that were in force", l.signOutsOf("ana@example.com").Spec.Logins[:255], record.Spec.Logins[1:])

	t.Log("the rate limit")
	eventually(t, "the person is limited", func() bool {
		for range 10 {
			l.signOut(l.copyOf(c))
		}
		return strings.Contains(l.log(), "too often in a short time")
	})
	contains(t, l.signOut(l.signedIn(person("bo"))), "The sign-out is recorded")
}
