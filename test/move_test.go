package test

import (
	"maps"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestMakeBeforeBreak(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]settings{
		"suffix":   {"suffix": "new.example"},
		"template": {"host_template": "{{.Endpoint}}.{{.Namespace}}"},
		"class":    {"ingress.class": "other"},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, kubernetes, settings{"settle_time": "3s", "host_template": "", "ingress.class": "", "grace_period": "1h"})
			original := settings(maps.Clone(w.data))
			url := w.serve("shop", kinds.Ingress, 1, endpoints(web)).Status.MainURL
			old := w.ingress("shop", "web")
			published := func(r *routing) string {
				for _, route := range exposed(r, "web").Routes {
					if route.State == v1alpha1.RoutePublished {
						return route.Name
					}
				}
				return ""
			}

			w.configure(change)
			equal(t, "URL before the router accepts", w.awaitDegraded("shop", v1alpha1.ReasonMoving).Status.MainURL, url)
			w.staysQuiet()
			accepted := time.Now()
			w.accept(w.awaitChildren(kinds.Ingress, "shop", 2)...)
			r := w.until("shop", "has moved", func(r *routing) bool { return published(r) != old.Name })
			if waited := time.Since(accepted); waited < 3*time.Second {
				t.Errorf("moved after %s, before it had settled", waited)
			}
			equal(t, "the URL has changed", r.Status.MainURL != url, name != "class")
			w.metricIs("retiring_objects", 1)
			w.staysQuiet()

			w.configure(original)
			equal(t, "URL after undoing", w.until("shop", "is back", func(r *routing) bool { return published(r) == old.Name }).Status.MainURL, url)
			equal(t, "Ingresses", len(w.children(kinds.Ingress, "shop")), 2)

			w.apply("shop", "stopped: true", endpoints(web))
			equal(t, "the Ingress that a stop leaves for now", w.awaitChildren(kinds.Ingress, "shop", 1)[0].GetUID(), old.UID)
			equal(t, "warnings", w.warnings("shop"), nil)
		})
	}
}

func TestOldRoutesFollowTheSpec(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"settle_time": "0s", "allowed_endpoint_annotations": "a.io/allow, a.io/cors", "annotations": "{router: old}"})
	w.apply("shop", endpoints(`{name: web, targetPort: 8080, annotations: {a.io/cors: all}}`, api))
	w.await("shop", ready)
	old := w.ingress("shop", "web")
	w.configure(settings{"suffix": "new.example", "annotations": "{router: new}"})
	w.until("shop", "has moved", func(r *routing) bool { return strings.HasSuffix(r.Status.MainURL, "new.example") })

	w.apply("shop", endpoints(`{name: web, targetPort: 3000, annotations: {a.io/allow: office}}`))
	w.await("shop", ready)
	equal(t, "Ingresses", len(w.children(kinds.Ingress, "shop")), 2)
	now := &networkingv1.Ingress{}
	check(t, w.Get(t.Context(), w.key(old.Name), now))
	equal(t, "host", now.Spec.Rules[0].Host, old.Spec.Rules[0].Host)
	equal(t, "port", now.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port.Number, 3000)
	equal(t, "annotations", []string{now.Annotations["a.io/allow"], now.Annotations["a.io/cors"], now.Annotations["router"]}, []string{"office", "", "old"})

	// Someone's finalizer neither brings it back nor keeps us busy.
	w.patch(now, "metadata: {finalizers: [a.io/slow]}")
	w.configure(settings{"retire_after": "0s"})
	w.metricIs("retiring_objects", 0)
	w.staysQuiet()
}

func TestOpenShiftCanMoveToIngresses(t *testing.T) {
	w := begin(t, openShift, settings{"settle_time": "0s", "retire_after": "0s"})
	w.serve("shop", kinds.Route, 1, endpoints(web))
	w.serve("login", kinds.Route, 1, "routingClass: openshift-oauth", "access: {owner: ana}", endpoints(secure))
	w.configure(settings{"platform": "ingress"})
	w.accept(w.ingress("shop", "web"))
	w.awaitChildren(kinds.Route, "shop", 0)
	contains(t, w.await("shop", ready).Status.MainURL, "http://")

	// A class that cannot follow says so, and keeps its Route.
	contains(t, w.await("login", failed, "cannot move").Status.MainURL, "https://")
	w.route("login", "web")
	equal(t, "Ingresses without a login", w.children(kinds.Ingress, "login"), nil)
}
