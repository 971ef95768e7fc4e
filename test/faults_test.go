package test

import (
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestOneErrorBlocksNothingElse(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, `{name: old, targetPort: 1}`))
	before := urls(w.await("shop", ready))

	w.api.failing(http.StatusInternalServerError, "create services")
	w.apply("shop", endpoints(web, api, db))
	r := w.await("shop", preparing, "Service db", "injected fault")
	equal(t, "URLs", urls(r), map[string]string{"web": before["web"], "api": "http://" + w.ingress("shop", "api").Spec.Rules[0].Host})
	equal(t, "Ingresses", len(w.children(kinds.Ingress, "shop")), 2)
	w.api.inject(nil)
	w.await("shop", ready)
}

func TestAFailedUpdateKeepsWhatWorks(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	before := urls(w.await("shop", ready))

	w.api.failing(http.StatusGatewayTimeout, "patch ingresses", "patch services")
	w.configure(settings{"labels": "{a: b}", "tls": "router"})
	equal(t, "URLs while the Ingress has no TLS", urls(w.awaitDegraded("shop", v1alpha1.ReasonWriteFailed)), before)

	w.api.failing(http.StatusGatewayTimeout, "patch services")
	w.apply("shop", endpoints(`{name: web, targetPort: 3000}`))
	w.await("shop", preparing, "injected fault")
	equal(t, "the Ingress's port", w.ingress("shop", "web").Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port.Number, 8080)
	w.api.inject(nil)
	contains(t, w.awaitDegraded("shop", "").Status.MainURL, "https://")
}

func TestAHangingRoutingDelaysNoOther(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	var hanging atomic.Int32
	w.api.inject(func(c call) injection {
		if c.verb == "update" && c.name == "slow" {
			hanging.Add(1)
			<-t.Context().Done()
		}
		return injection{}
	})
	w.apply("slow", endpoints(web))
	eventually(t, "a request hangs", func() bool { return hanging.Load() > 0 })
	w.apply("quick", endpoints(web))
	w.await("quick", ready)
	// With one worker, that would have taken the hanging request's time-out.
	w.loggedNoError()
}

func TestRenderingErrorsCloseOnlyWhatTheSpecCloses(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ wrong, message string }{
		"panic":      {endpoints(web, `{name: api, targetPort: 9090, exposure: internal}`, `{name: panic, targetPort: 1}`), "a bug in the solver"},
		"annotation": {endpoints(`{name: web, targetPort: 8080, annotations: {a: b}}`, `{name: api, targetPort: 9090, exposure: internal}`), `annotation "a"`},
		"suffix":     {"routingSuffix: other.example, " + endpoints(web, `{name: api, targetPort: 9090, exposure: internal}`), "other.example"},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, kubernetes, noRouter, settings{"default_class": "fragile"})
			w.apply("shop", endpoints(web, api, db, `{name: gone, targetPort: 2}`))
			before, kept := urls(w.await("shop", ready)), w.ingress("shop", "web")

			w.apply("shop", tc.wrong)
			equal(t, "URLs", urls(w.await("shop", failed, tc.message)), map[string]string{"web": before["web"]})
			equal(t, "Ingresses", len(w.children(kinds.Ingress, "shop")), 1)
			equal(t, "the kept Ingress", w.ingress("shop", "web").UID, kept.UID)
			equal(t, "ports", ports(w.awaitChildren(kinds.Service, "shop", 1)[0]), []string{"TCP 8080>8080", "TCP 9090>9090"})
			w.apply("other", endpoints(web))
			w.await("other", ready)
			w.staysQuiet()

			w.apply("shop", endpoints(web))
			equal(t, "URL", w.await("shop", ready).Status.MainURL, before["web"])
		})
	}
}

func TestCatchingUpAfterARestart(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, api, db))
	w.await("shop", ready)
	w.controller.Kill()
	// Without their labels, only the status remembers them.
	w.patch(w.child(kinds.Service, "shop", "db"), "metadata: {labels: null}")
	w.patch(w.ingress("shop", "api"), "metadata: {labels: null}")
	check(t, w.Delete(t.Context(), w.ingress("shop", "web")))
	w.apply("shop", endpoints(web))
	w.start()
	w.await("shop", ready)
	equal(t, "Ingress", w.awaitChildren(kinds.Ingress, "shop", 1)[0].GetAnnotations()[v1alpha1.AnnotationEndpointName], "web")
	w.awaitChildren(kinds.Service, "shop", 1)
}

func TestAKillBetweenAnyTwoWrites(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	// Each life of the controller ends after one write, whose response it never gets.
	converge := func(list ...string) (lives int) {
		w.controller.Kill()
		w.apply("shop", endpoints(list...))
		for r := w.routing("shop"); r.Status.ObservedGeneration != r.Generation; r = w.routing("shop") {
			// A proxy of its own keeps out a late request from the life before.
			w.connect(localcluster.Name, localcluster.Name)
			var wrote atomic.Bool
			w.api.inject(func(c call) injection {
				if !c.isWrite() {
					return injection{}
				}
				return injection{code: http.StatusServiceUnavailable, applied: !wrote.Swap(true)}
			})
			w.launch()
			eventually(t, "a write has landed", func() bool { return len(w.writes()) > 0 })
			w.controller.Kill()
			lives++
		}
		return lives
	}
	equal(t, "writes to make two Services, two Ingresses and a status", converge(web, api, db), 5)
	equal(t, "writes to swap an Ingress, drop a Service, and update the other and the status", converge(web, `{name: new, targetPort: 1}`), 5)
	w.connect(localcluster.Name, localcluster.Name)
	w.start()
	w.staysQuiet()
	equal(t, "URLs, Ingresses and Services", []int{len(urls(w.await("shop", ready))), len(w.children(kinds.Ingress, "")), len(w.children(kinds.Service, ""))}, []int{2, 2, 1})
}

func TestAnOutageDeletesNothingAndCountsForNothing(t *testing.T) {
	startFirst(t)
	w := begin(t, kubernetes, settings{"grace_period": "8s"})
	w.serve("other", kinds.Ingress, 1, endpoints(web))
	before := urls(w.serve("shop", kinds.Ingress, 1, endpoints(web)))
	w.silence(w.ingress("shop", "web"))
	w.awaitDegraded("shop", v1alpha1.ReasonRouterSilent)

	w.api.down()
	w.writes()
	w.apply("new", "routingClass: cluster", endpoints(web))
	throughout(t, 10*time.Second, "the controller is live", func() bool { return fetch(http.DefaultClient, "http://"+w.probes+"/healthz").code == http.StatusOK })
	back := time.Now()
	w.api.up()
	w.await("new", ready)
	w.await("shop", preparing)
	if waited := time.Since(back); waited < 8*time.Second {
		t.Errorf("demoted %s after the outage, before a full grace period", waited)
	}
	equal(t, "deletions", w.api.seen("delete ingresses")+w.api.seen("delete services"), 0)
	w.accept(w.ingress("shop", "web"))
	equal(t, "URLs", urls(w.awaitDegraded("shop", "")), before)
}

func TestWatchesRetryOften(t *testing.T) {
	startFirst(t)
	w := begin(t, kubernetes, noRouter)
	w.api.failing(http.StatusServiceUnavailable, "list workspaceroutings")
	w.api.drain()
	w.api.hide()
	// client-go's own back-off would take over two minutes for as many.
	eventually(t, "it has tried ten times", func() bool { return w.api.seen("list workspaceroutings") >= 10 })
	w.api.inject(nil)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
}

func TestStopAndStart(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"grace_period": "1h"})
	w.apply("shop", endpoints(web, db))
	before, ingress := urls(w.await("shop", ready)), w.ingress("shop", "web")

	w.apply("shop", "stopped: true", endpoints(web, db))
	r := w.await("shop", stopped)
	equal(t, "URLs", urls(r), nil)
	w.awaitChildren(kinds.Service, "shop", 1)
	w.staysQuiet()
	equal(t, "the mark after a restart", w.routing("shop").Status.StoppedAt, r.Status.StoppedAt)
	w.apply("shop", endpoints(web, db))
	r = w.await("shop", ready)
	equal(t, "the Ingress after a short stop", w.ingress("shop", "web").UID, ingress.UID)
	equal(t, "the mark", r.Status.StoppedAt, nil)

	w.reconfigure(settings{"grace_period": "3s"})
	stop := time.Now()
	w.apply("shop", "stopped: true", endpoints(web, db))
	w.awaitChildren(kinds.Ingress, "shop", 0)
	if waited := time.Since(stop); waited < 3*time.Second {
		t.Errorf("the Ingress went after %s", waited)
	}
	w.awaitChildren(kinds.Service, "shop", 0)
	w.apply("shop", endpoints(web, db))
	equal(t, "URLs", urls(w.await("shop", ready)), before)
	equal(t, "warnings", w.warnings("shop"), nil)
}

func TestASilentRouterGetsAGracePeriod(t *testing.T) {
	w := begin(t, openShift, settings{"grace_period": "1h"})
	before := urls(w.serve("shop", kinds.Route, 2, endpoints(web, api)))
	route := w.route("shop", "web")
	w.silence(route)
	r := w.awaitDegraded("shop", v1alpha1.ReasonRouterSilent)
	equal(t, "URLs", urls(r), before)
	w.awaitWarnings("shop", v1alpha1.ReasonRouterSilent)
	w.staysQuiet()
	w.accept(route)
	equal(t, "the mark", exposed(w.awaitDegraded("shop", ""), "web").Routes[0].Since, nil)

	w.silence(route)
	since := exposed(w.awaitDegraded("shop", v1alpha1.ReasonRouterSilent), "web").Routes[0].Since
	w.controller.Kill()
	w.configure(settings{"grace_period": "3s"})
	eventually(t, "the recorded silence is longer than the grace period", func() bool { return time.Since(since.Time) > 3*time.Second })
	restart := time.Now()
	w.start()
	equal(t, "URLs", urls(w.await("shop", preparing)), map[string]string{"api": before["api"]})
	if waited := time.Since(restart); waited < 3*time.Second {
		t.Errorf("demoted %s after a restart", waited)
	}
}

func TestAMissingRouterStatusIsCheckedLiveBeforeItCounts(t *testing.T) {
	w := begin(t, kubernetes, settings{"grace_period": "1h"})
	w.serve("shop", kinds.Ingress, 2, endpoints(web, api))
	w.silence(w.ingress("shop", "web"))
	w.awaitDegraded("shop", v1alpha1.ReasonRouterSilent)
	defer w.api.freeze("ingresses")()
	w.accept(w.ingress("shop", "web"))
	w.configure(settings{"grace_period": "1s"})
	eventually(t, "it has looked", func() bool { return w.api.seen("get ingresses") > 0 })
	w.awaitIdle()
	throughout(t, 3*time.Second, "it is Ready", func() bool { return w.routing("shop").Status.Phase == ready })
}

func TestARouterOutageKeepsTheURLs(t *testing.T) {
	w := begin(t, kubernetes, settings{"grace_period": "1h"})
	before := urls(w.serve("a", kinds.Ingress, 2, endpoints(web, api)))
	w.serve("b", kinds.Ingress, 1, endpoints(web))
	w.silence(w.children(kinds.Ingress, "")...)
	w.awaitDegraded("a", v1alpha1.ReasonMeltdown)
	w.awaitDegraded("b", v1alpha1.ReasonMeltdown)
	w.metricIs("meltdown", 1)
	w.configure(settings{"grace_period": "3s"})
	w.restart()
	w.awaitResync()
	throughout(t, 6*time.Second, "the URLs are kept", func() bool { r := w.routing("a"); return r.Status.Phase == ready && maps.Equal(urls(r), before) })

	back := time.Now()
	w.accept(w.ingress("b", "web"))
	w.metricIs("meltdown", 0)
	w.await("a", preparing)
	if waited := time.Since(back); waited < 3*time.Second {
		t.Errorf("demoted %s after the router came back", waited)
	}
}

func TestObjectsThatVanishFromTheCache(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, db))
	before := w.await("shop", ready)
	children := []string{w.service("shop").Name, w.ingress("shop", "web").Name, "db"}
	w.settle()

	// The controller watches again only after it has put the new list in its cache, and has queued the passes for the changes.
	hide := func(names ...string) {
		watches := []string{"watch workspaceroutings", "watch services", "watch ingresses"}
		seen := map[string]int{}
		for _, watch := range watches {
			seen[watch] = w.api.seen(watch)
		}
		passes := w.scrape().passes(kinds.WorkspaceRouting)
		w.api.hide(names...)
		for _, watch := range watches {
			eventually(t, "there is a new "+watch, func() bool { return w.api.seen(watch) > seen[watch] })
		}
		eventually(t, "there has been a pass", func() bool { return w.scrape().passes(kinds.WorkspaceRouting) > passes })
		w.awaitIdle()
	}
	hide(children...)
	eventually(t, "it has looked", func() bool { return w.api.seen("get ingresses") > 0 && w.api.seen("get services") > 1 })
	hide("shop")
	w.awaitNoRouting()
	equal(t, "writes", w.writes(), nil)

	w.api.failing(http.StatusInternalServerError, "get services", "get ingresses")
	w.api.hide(children...)
	equal(t, "URLs while nothing can be read", urls(w.awaitDegraded("shop", v1alpha1.ReasonWriteFailed)), urls(before))
	w.api.inject(nil)
	w.awaitDegraded("shop", "")
	equal(t, "writes to children", slices.DeleteFunc(w.writes(), func(write string) bool {
		return write == "update workspaceroutings/status" || write == "create events"
	}), nil)
}

func TestAStaleSpecDeletesNothing(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, api))
	w.await("shop", ready)
	ingress := w.ingress("shop", "api")

	// The controller sees an edit, cannot confirm it, and then misses that it is undone.
	w.api.failing(http.StatusInternalServerError, "get workspaceroutings")
	w.apply("shop", endpoints(web))
	w.awaitDegraded("shop", v1alpha1.ReasonWriteFailed)
	thaw := w.api.freeze("workspaceroutings")
	w.apply("shop", endpoints(web, api))
	w.api.inject(nil)
	w.api.drain()
	eventually(t, "it has looked twice", func() bool { return w.api.seen("get workspaceroutings") >= 2 })
	thaw()
	w.awaitDegraded("shop", "")
	equal(t, "the Ingress", w.ingress("shop", "api").UID, ingress.UID)
}

func TestAForeignServiceThatTakesANameIsNotDeleted(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, db))
	w.await("shop", ready)
	w.settle()
	defer w.api.freeze("services")()
	check(t, w.Delete(t.Context(), w.child(kinds.Service, "shop", "db")))
	foreign := &corev1.Service{ObjectMeta: w.meta("db"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 1}}}}
	check(t, w.Create(t.Context(), foreign))
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	check(t, w.Get(t.Context(), w.key("db"), foreign))
}
