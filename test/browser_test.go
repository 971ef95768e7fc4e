//go:build browser

package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

func TestBrowser(t *testing.T) {
	s := beginStage(t)
	app := func(name string) string { return s.endpoint(name, "app", "") }
	s.publish("shop", app("editor"), app("preview"), app("api"), s.endpoint("late", "late", ""))
	s.publish("blog", app("editor"))
	s.publish("growing", app("editor"))
	s.apply("outside", "routingClass: basic", "routingSuffix: "+localcluster.OtherSuffix, endpoints(web))
	s.back("outside", s.Ports["app"])
	s.URLs["outside"] = urls(s.await("outside", ready))
	s.play("login.test.js", cues{
		"add-first": func() {
			s.callsFail.Store(true)
			s.publish("growing", app("editor"), app("first"))
		},
		"add-more-with-policy": func() {
			s.callsFail.Store(false)
			s.publish("growing", app("editor"), app("first"), app("second"), app("third"))
			second := s.URLs["growing"]["second"]
			eventually(t, "the sidecar takes its preflights", func() bool {
				return send(s.httpClient(), http.MethodOptions, second, "Origin", second, "Access-Control-Request-Method", "PUT").code == http.StatusNoContent
			})
		},
	})
}

func TestBrowserAccessInChromium(t *testing.T) { playAccess(t, "chromium") }

func TestBrowserAccessInFirefox(t *testing.T) { playAccess(t, "firefox") }

func TestBrowserArrivalInChromium(t *testing.T) { playArrival(t, "chromium") }

func TestBrowserArrivalInFirefox(t *testing.T) { playArrival(t, "firefox") }

func playArrival(t *testing.T, browser string) {
	s := beginStage(t)
	s.Browser = browser
	s.publish("shop", s.endpoint("editor", "app", ""), s.endpoint("saml", "app", "loginCallbackPath: /form-callback"))
	s.publish("blog", s.endpoint("editor", "app", ""))
	_, s.Ports["provider"] = freeAddress(t)
	s.AgeingSession = s.ageingSession(access.Identity{User: "ana@example.com"})
	s.play("arrival.test.js", nil)
}

func TestBrowserOpenShift(t *testing.T) {
	w := begin(t, withTraefik, settings{"suffix": localcluster.BrowserSuffix, "tls": "router", "default_class": "oidc"})
	o := addOpenShiftLogins(w)
	s := &stage{logins: o.logins, scene: scene{
		Browser: "chromium", Issuer: o.oauth.url, Certificate: string(w.router.Certificate), URLs: map[string]map[string]string{}, Ports: map[string]int{},
	}}
	s.publishWith("shop", "access: {owner: ana, groups: [team]}", s.endpoint("editor", "app", ""))
	s.AgeingSession = s.ageingSession(access.Identity{User: "ana", ByName: true})
	s.play("openshift.test.js", nil)
	issued, valid := o.oauth.tokenState()
	equal(t, "whether tokens were issued, and how many are left", fmt.Sprint(len(issued) > 0, valid), "true 0")
}

// ageingSession returns a cookie for the editor of the workspace shop.
func (s *stage) ageingSession(who access.Identity) string {
	key := jose.SigningKey{Algorithm: jose.HS256, Key: must(os.ReadFile(filepath.Join(s.mounts["shop"], access.SessionKeyFile)))(s.t)}
	return must(access.Sign(key, access.SessionType, s.URLs["shop"]["editor"], time.Now().Add(29*time.Minute), who))(s.t)
}

// TestBrowserWaiting has no catch-all. Traefik drops an Ingress that has no ready pod, and keeps such an HTTPRoute.
func TestBrowserWaiting(t *testing.T) {
	t.Parallel()
	for _, platform := range []string{"ingress", "gateway"} {
		t.Run(platform, func(t *testing.T) {
			const people = "access: {owner: ana@example.com, groups: [payments]}"
			s := beginStage(t, loginSettings(platform))
			open := func(name string) string {
				_, s.Ports[name] = freeAddress(t)
				return fmt.Sprintf("{name: %s, targetPort: %d}", name, s.Ports[name])
			}
			s.apply("late", people, "stopped: true", endpoints(s.endpoint("editor", "editor", ""), open("site")))
			s.apply("plain", people, "stopped: true", "routingClass: basic", endpoints(open("docs")))
			s.await("late", v1alpha1.PhaseStopped)
			s.await("plain", v1alpha1.PhaseStopped)
			s.play("waiting.test.js", cues{
				"start-without-pods": func() {
					for _, name := range []string{"late", "plain"} {
						s.patch(s.routing(name), "spec: {stopped: false}")
						s.URLs[name] = urls(s.await(name, ready))
					}
				},
				// The pages allow a router a few seconds. So that no slow machine exceeds those, the controller learns of a pod after the router.
				"run-pod-without-apps": func() {
					defer s.api.freeze("endpointslices")()
					s.playKubelet("late", map[string]string{"editor": s.URLs["late"]["editor"]})
				},
				"run-plain-pod": func() {
					defer s.api.freeze("endpointslices")()
					s.back("plain", s.Ports["docs"])
					awaitCode(t, s.httpClient(), s.URLs["plain"]["docs"]+"/.workspace-routing/app", http.StatusOK)
				},
			})
		})
	}
}

func playAccess(t *testing.T, browser string) {
	s := beginStage(t)
	s.Browser = browser
	app := func(name string) string { return s.endpoint(name, "app", "") }
	s.publish("shop", app("editor"), app("preview"), app("api"), s.endpoint("down", "down", ""))
	s.publish("blog", app("editor"))
	s.publishWith("diary", "access: {owner: eve@example.com}", app("editor"))
	s.apply("wiki", "access: {owner: ana@example.com}", "stopped: true", endpoints(app("editor")))
	s.await("wiki", v1alpha1.PhaseStopped)
	s.apply("outside", "routingClass: basic", "routingSuffix: "+localcluster.OtherSuffix, endpoints(web))
	s.back("outside", s.Ports["app"])
	s.URLs["outside"] = urls(s.await("outside", ready))
	s.play("access.test.js", nil)
}

// TestBrowserPortal has people and a suffix of its own, since a login service lists the whole cluster and a catch-all takes every host.
func TestBrowserPortal(t *testing.T) {
	const suffix, maya = localcluster.PortalSuffix, "access: {owner: maya@example.com}"
	s := beginStage(t, settings{
		"suffix": suffix, "grace_period": "0s", "shares.links": "true", "start_url": "https://start.example.com/{{.Namespace}}/{{.Name}}",
	})
	editor, preview := s.endpoint("editor", "app", "type: main"), s.endpoint("preview", "app", "")
	forNoor := fmt.Sprintf("{name: preview, targetPort: %d, secure: true, access: {users: [noor@example.com]}}", s.Ports["app"])
	_, s.Ports["unlisted"] = freeAddress(t)
	_, s.Ports["refused"] = freeAddress(t)

	s.publishWith("shop", "access: {owner: maya@example.com, users: [leo@example.com], groups: [payments]}",
		editor, forNoor, "{name: ssh, targetPort: 22, protocol: tcp, secure: true}")
	s.publishWith("notes", maya, editor, preview)
	s.Ports["sidecar"] = int(policy.SidecarPort(s.routing("notes").Status.PodAdditions))
	for _, name := range []string{"blog", "wiki"} {
		s.publishWith(name, maya, editor, forNoor)
		check(t, s.Delete(t.Context(), &discoveryv1.EndpointSlice{ObjectMeta: s.meta(s.service(name).Name)}))
		s.patch(s.routing(name), "spec: {stopped: true}")
	}
	// It is the same site as the login service, so its requests carry that one's cookies.
	s.publishWith("neighbour", "access: {owner: omar@example.com, users: [leo@example.com, maya@example.com]}, routingSuffix: "+localcluster.OtherSuffix, editor)
	s.apply("reports", maya, "routingSuffix: example.org", endpoints(editor, forNoor))
	s.await("reports", v1alpha1.PhaseFailed)
	s.apply("site", maya, endpoints(editor, web))
	s.await("site", ready)
	s.kubectl(`{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceShare, metadata: {name: typo}, spec: {routing: site, endpoint: edtior, users: [zed@example.com]}}`, "apply", "-f", "-")
	s.addUnserved()

	s.kubectl(fmt.Sprintf(catchAllIngress, suffix, s.service("login").Name, s.service("login").Spec.Ports[0].Port), "apply", "-f", "-")
	for _, name := range []string{"blog", "wiki"} {
		s.await(name, v1alpha1.PhaseStopped)
		eventually(t, "the catch-all answers for "+name, func() bool { return fetch(s.httpClient(), s.URLs[name]["editor"]).header.Get("Retry-After") != "" })
	}

	s.play("portal.test.js", cues{
		"kubelet": func() { s.bringPolicy("notes") },
		"start-without-pod": func() {
			s.patch(s.routing("blog"), "spec: {stopped: false}")
			s.await("blog", ready)
		},
		"run-pod": func() {
			delete(s.mounts, "blog")
			s.playKubelet("blog", nil)
		},
	})
	s.play("terminal.test.js", nil)
	s.play("forms.test.js", cues{
		"fill-quota": func() {
			s.provokedError = "exceeded quota"
			s.kubectl("", "create", "quota", "full", "--hard=count/ingresses.networking.k8s.io=0")
			eventually(t, "the quota is in force", func() bool { return strings.Contains(s.kubectl("", "get", "quota"), "/0") })
		},
	})
}

// catchAllIngress is what the chart makes for Traefik.
const catchAllIngress = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: catch-all
  annotations: {traefik.ingress.kubernetes.io/router.priority: "1", traefik.ingress.kubernetes.io/router.tls: "true"}
spec:
  rules:
    - host: "*.%s"
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: %d}}}}]}
`

// addUnserved gives Pat one routing more than a page holds, in a namespace that no controller watches. One has markup in its names.
func (s *stage) addUnserved() {
	namespace := &corev1.Namespace{}
	namespace.Name = s.namespace + "-idle"
	check(s.t, s.Create(s.t.Context(), namespace))
	elsewhere := *s.world
	elsewhere.namespace = namespace.Name
	for i := range 20 {
		elsewhere.apply(fmt.Sprintf("lab-%02d", i+1), "access: {owner: pat@example.com}", endpoints(web))
	}
	elsewhere.apply("odd-"+strings.Repeat("o", 59),
		`access: {owner: pat@example.com, users: ["<b>bold</b>@example.com"], groups: ['"><img src=x onerror=alert(1)>', `+strings.Repeat("W", 80)+`]}`, endpoints(web))
}
