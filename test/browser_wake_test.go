//go:build browser

package test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// TestBrowserWake has a suffix of its own, since a catch-all takes every host. For that reason the browsers also take turns.
func TestBrowserWake(t *testing.T) {
	const suffix = localcluster.WakeSuffix
	s := beginStage(t, settings{"suffix": suffix, "shares.links": "true"})
	s.createWorkload(statefulSet, "shop", "shop", 1, "volumes: [{name: scratch, emptyDir: {}}]")
	s.apply("errors", "routingClass: basic", "routingSuffix: "+localcluster.OtherSuffix, endpoints(web))
	s.await("errors", ready)
	s.back("errors", serveOnLoopback(t, s.openShiftErrorPage(suffix)))
	// catchAllTo returns once the router sends unknown hosts to the Service of a routing.
	catchAllTo := func(name, text string) {
		s.kubectl(fmt.Sprintf(catchAllIngress, suffix, s.service(name).Name, s.service(name).Spec.Ports[0].Port), "apply", "-f", "-")
		unknown := fmt.Sprintf("https://unknown.%s:%d", suffix, s.router.HTTPSPort)
		eventually(t, "the catch-all leads to "+name, func() bool { return strings.Contains(fetch(s.httpClient(), unknown).body, text) })
	}
	restoreCatchAll := func() { catchAllTo("login", "No workspace answers") }
	restoreCatchAll()
	endPod := func() {
		check(t, client.IgnoreNotFound(s.Delete(t.Context(), &discoveryv1.EndpointSlice{ObjectMeta: s.meta(naming.Object("shop"))})))
		for _, url := range s.URLs["shop"] {
			eventually(t, "the router has dropped "+url, func() bool { return fetch(s.httpClient(), url).header.Get("Retry-After") != "" })
		}
	}
	s.loginURL = s.LoginURL
	_, token := s.accountWithToken("agent")
	sleep := func() {
		s.putToSleep("shop")
		eventually(t, "the login service knows of the sleep", func() bool {
			return strings.Contains(fetch(s.httpClient(), s.LoginURL+access.WorkspacesPath+"/"+s.namespace+"/shop", "Authorization", "Bearer "+token).body, `"reason":"Asleep"`)
		})
		endPod()
	}
	for _, s.Browser = range []string{"chromium", "firefox"} {
		people := fmt.Sprintf("access: {owner: uma-%s@example.com, users: [max-%[1]s@example.com, '%s%s:agent']}", s.Browser, access.AccountPrefix, s.namespace)
		preview := fmt.Sprintf("{name: preview, targetPort: %%d, secure: true, access: {users: [gil-%s@example.com]}}", s.Browser)
		editor := s.endpoint("editor", "app", "type: main")
		s.publishWith("shop", people+", podSelector: {app: shop}", editor, fmt.Sprintf(preview, s.Ports["app"]), s.endpoint("late", "late", ""))
		s.createShare(s.Browser, "shop", "endpoint: preview, linkDigest: "+access.LinkDigest(s.Browser))
		s.play("wake.test.js", cues{
			"sleep": sleep, "end-pod": endPod, "restore-catch-all": restoreCatchAll,
			"sleep-behind-error-page": func() {
				catchAllTo("errors", "Application is not available")
				sleep()
			},
			"run-pod": func() {
				s.awaitReplicas(statefulSet, "shop", 1)
				s.await("shop", ready)
				delete(s.mounts, "shop")
				s.playKubelet("shop", nil)
			},
		})
	}
}

// openShiftErrorPage serves the chart's page, as OpenShift's router does for a host that has no route.
func (s *stage) openShiftErrorPage(suffix string) http.Handler {
	text := strings.NewReplacer("LOGIN_URL", s.LoginURL, "SUFFIXES", suffix).Replace(string(must(os.ReadFile("../deploy/chart/files/error-page.http"))(s.t)))
	page, err := http.ReadResponse(bufio.NewReader(strings.NewReader(text)), nil)
	check(s.t, err)
	body := must(io.ReadAll(page.Body))(s.t)
	check(s.t, page.Body.Close())
	status, header := page.StatusCode, page.Header
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	})
}
