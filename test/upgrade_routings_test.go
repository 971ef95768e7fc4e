//go:build upgrade

package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// The stages in which the upgrade finds a routing.
const (
	stageRunning = "running"
	// A stopping routing is within the grace period, and a stopped one past it.
	stageStopping = "stopping"
	stageStopped  = "stopped"
	// The steps of a move, by the state of the new route or, at the end, of the old one.
	stagePending  = "pending"
	stageSettling = "settling"
	stageRetiring = "retiring"
)

// fleet is a world with one routing for each of the release's classes in each stage.
type fleet struct {
	*world
	openShift bool
	classes   []string
	// running holds the URLs that the stopped routings had.
	running map[string]map[string]string
}

// upgradeRoutings upgrades a fleet on a platform. The change of settings is the move that some of its routings are making.
func upgradeRoutings(platform string, change settings) scenario {
	return func(u *upgrade) {
		f := &fleet{openShift: u.openShift, classes: releasedClasses(u.t, u.release), running: map[string]map[string]string{}}
		config := settings{
			"platform": platform, "gateway.parent": localcluster.Gateway, "tls": "router", "settle_time": "0s", "grace_period": "1h",
			"oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1",
		}
		if u.site.router != nil {
			// The test plays the router, so Traefik must leave these Ingresses alone.
			config["ingress.class"] = "played"
		}
		f.world = u.begin(config)
		f.populate(change)
		before := f.facts()

		u.installToday(f.world)

		// Today's controller may add facts.
		after := f.facts()
		maps.DeleteFunc(after, func(key, _ string) bool { _, old := before[key]; return !old })
		equal(u.t, "after the upgrade", after, before)
		f.finishMoves()
		f.startAgain()
	}
}

// releasedClasses asks the release, which names its classes when it refuses one.
func releasedClasses(t *testing.T, r release) []string {
	file := writeConfigMap(t, settings{"cluster.routing.suffix": "example.com", "cluster.routing.default_class": "unknown"})
	refusal, _ := r.try(t, r.program(t), "validate", "-f", file)
	return strings.Split(listed(t, `use one of (.*)$`, refusal)[0], ", ")
}

// populate brings the routings to their stages.
func (f *fleet) populate(move settings) {
	f.create(stagePending, stageSettling, stageRetiring)
	f.reconfigure(move)
	f.each(func(name, class string) { f.awaitRoutes(name, class, v1alpha1.RoutePending, false) }, stagePending)
	f.each(func(name, class string) { f.awaitRoutes(name, class, v1alpha1.RouteRetiring, true) }, stageRetiring)
	f.reconfigure(settings{"settle_time": "1h"})
	f.each(func(name, class string) { f.awaitRoutes(name, class, v1alpha1.RouteSettling, true) }, stageSettling)

	f.create(stageRunning, stageStopping, stageStopped)
	stop := func(name, _ string) {
		r := f.routing(name)
		f.running[name] = addresses(r)
		f.patch(r, "spec: {stopped: true}")
		f.await(name, stopped)
	}
	f.reconfigure(settings{"grace_period": "0s"})
	f.each(stop, stageStopped)
	f.each(func(name, _ string) { f.awaitChildren(kinds.Service, name, 0) }, stageStopped)
	f.reconfigure(settings{"grace_period": "1h"})
	f.each(stop, stageStopping)
	f.settle()
}

func (f *fleet) each(do func(name, class string), stages ...string) {
	for _, stage := range stages {
		for _, class := range f.classes {
			do(class+"-"+stage, class)
		}
	}
}

func (f *fleet) create(stages ...string) {
	f.each(func(name, class string) {
		f.apply(name, "routingClass: "+class, "access: {owner: ana@example.com, groups: [team]}", endpoints(
			`{name: ide, targetPort: 3100, secure: true, path: "/editor/?a=b", attributes: {type: main}}`,
			`{name: "Live_Reload", targetPort: 8080, protocol: ws}`,
			fmt.Sprintf(`{name: db-%s, targetPort: 5432, exposure: internal, protocol: tcp, attributes: {discoverable: true}}`, name)))
	}, stages...)
	f.each(f.awaitServed, stages...)
}

// phase is where a running routing of a class ends up.
func (f *fleet) phase(class string) v1alpha1.Phase {
	switch {
	case class == "cluster-tls" && !f.openShift, class == "openshift-oauth" && f.data["cluster.routing.platform"] != "route":
		return failed
	default:
		return ready
	}
}

// routed reports whether a class gets any route here.
func (f *fleet) routed(class string) bool {
	return !strings.HasPrefix(class, "cluster") && (f.openShift || class != "openshift-oauth")
}

func (f *fleet) awaitServed(name, class string) {
	f.t.Helper()
	f.until(name, fmt.Sprint("is ", f.phase(class)), func(r *routing) bool {
		return !f.acceptPending(r) && r.Status.Phase == f.phase(class)
	})
}

// awaitRoutes waits until every endpoint that has routes has one in that state.
func (f *fleet) awaitRoutes(name, class string, state v1alpha1.RouteState, accept bool) {
	f.t.Helper()
	if !f.routed(class) {
		return
	}
	f.until(name, fmt.Sprint("has ", state, " routes"), func(r *routing) bool {
		if accept {
			f.acceptPending(r)
		}
		found := len(routesIn(r, state))
		return found > 0 && found == len(routesIn(r, v1alpha1.RoutePublished))
	})
}

// routesIn returns a routing's routes in any of the states, by endpoint.
func routesIn(r *routing, states ...v1alpha1.RouteState) map[string]v1alpha1.RouteStatus {
	found := map[string]v1alpha1.RouteStatus{}
	for _, e := range r.Status.ExposedEndpoints["tools"] {
		for _, route := range e.Routes {
			if slices.Contains(states, route.State) {
				found[e.Name] = route
			}
		}
	}
	return found
}

// acceptPending plays the router, and reports whether a route was waiting for it.
func (f *fleet) acceptPending(r *routing) bool {
	pending := routesIn(r, v1alpha1.RoutePending)
	for _, route := range pending {
		object := kinds.RouteNamed(route.Kind).New()
		check(f.t, f.Get(f.t.Context(), f.key(route.Name), object))
		httpRoute, ok := object.(*gatewayv1.HTTPRoute)
		if !ok {
			f.accept(object)
			continue
		}
		holds := fmt.Sprintf(`status: "True", message: "", observedGeneration: %d, lastTransitionTime: "2020-01-01T00:00:00Z"`, httpRoute.Generation)
		f.patchStatus(httpRoute, fmt.Sprintf(
			`{parents: [{parentRef: %s, controllerName: example.com/router, conditions: [{type: Accepted, reason: Accepted, %s}, {type: ResolvedRefs, reason: ResolvedRefs, %[2]s}]}]}`,
			must(json.Marshal(httpRoute.Spec.ParentRefs[0]))(f.t), holds))
	}
	return len(pending) > 0
}

// addresses returns every URL in a status.
func addresses(r *routing) map[string]string {
	found := map[string]string{"main URL": r.Status.MainURL}
	for _, e := range r.Status.ExposedEndpoints["tools"] {
		found["URL of "+e.Name], found["internal URL of "+e.Name] = e.URL, e.InternalURL
	}
	return found
}

// facts returns what an upgrade must leave as it is.
func (f *fleet) facts() map[string]string {
	facts := map[string]string{}
	for _, r := range f.routings() {
		name := r.Name
		facts[name+": phase"] = string(r.Status.Phase)
		facts[name+": pod additions"] = string(must(json.Marshal(r.Status.PodAdditions))(f.t))
		for what, url := range addresses(&r) {
			facts[name+": "+what] = url
		}
		for _, e := range r.Status.ExposedEndpoints["tools"] {
			var routes []string
			for _, route := range e.Routes {
				routes = append(routes, fmt.Sprintln(route.Kind, route.Name, route.Origin, route.State))
			}
			slices.Sort(routes)
			facts[name+": routes of "+e.Name] = strings.Join(routes, "")
		}
	}
	owned := []*kinds.Kind{kinds.Service, kinds.Ingress, kinds.HTTPRoute, kinds.Secret, kinds.NetworkPolicy}
	if f.openShift {
		owned = append(owned, kinds.Route, kinds.RBACRole, kinds.RoleBinding)
	}
	for _, kind := range owned {
		for _, child := range f.children(kind, "") {
			id := kind.Kind + " " + child.GetName()
			facts[id] = string(child.GetUID())
			if secret, ok := child.(*corev1.Secret); ok {
				for file, data := range secret.Data {
					facts[id+": "+file] = fmt.Sprintf("%x", sha256.Sum256(data))
					// The policy may grow. The release's sidecar shows whether it can still read it.
					if file == "policy.json" {
						facts[id+": "+file] = "present"
					}
				}
			}
		}
	}
	return facts
}

// finishMoves expects each move to end at the route that the release made for it.
func (f *fleet) finishMoves() {
	goals := map[string]map[string]v1alpha1.RouteStatus{}
	f.each(func(name, _ string) {
		goals[name] = routesIn(f.routing(name), v1alpha1.RoutePending, v1alpha1.RouteSettling)
	}, stagePending, stageSettling)
	f.reconfigure(settings{"settle_time": "0s"})
	f.each(func(name, class string) {
		f.awaitRoutes(name, class, v1alpha1.RouteRetiring, true)
		r := f.routing(name)
		for endpoint, goal := range goals[name] {
			got := routesIn(r, v1alpha1.RoutePublished)[endpoint]
			equal(f.t, "the route of "+name, []string{got.Kind, got.Name, got.Origin}, []string{goal.Kind, goal.Name, goal.Origin})
			contains(f.t, exposed(r, endpoint).URL, strings.TrimPrefix(goal.Origin, "https"))
		}
	}, stagePending, stageSettling)
}

// startAgain expects the same URLs. Pod additions may differ, because the pod is a new one.
func (f *fleet) startAgain() {
	f.each(func(name, _ string) { f.patch(f.routing(name), "spec: {stopped: false}") }, stageStopping, stageStopped)
	f.each(func(name, class string) {
		f.awaitServed(name, class)
		equal(f.t, "the URLs of "+name+" at its next start", addresses(f.routing(name)), f.running[name])
	}, stageStopping, stageStopped)
}
