package directory

import (
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Workspace is a routing and its shares, at one moment.
type Workspace struct {
	// Policy has every place, served or not. Its origins are those to which people may be returned.
	*access.Policy
	// ProtectedOrigins are the origins that surely lead a browser to the proxy, and carry a URL. They come first in the policy's.
	ProtectedOrigins []string
	Targets          []*Target

	otherOrigins []string
	evaluator    share.Evaluator
	shares       []share.Evaluation
	now          time.Time
}

// Target is a public endpoint, or a port on demand.
type Target struct {
	access.ListedEndpoint
	Hash string
	// Problem says why a port on demand gets no URL.
	Problem string
	// accepted are the origins at which the router is known to serve it.
	accepted []string
}

// WorkspaceOf takes origins from statuses, which users cannot write, and still only those that carry their place's hash.
func WorkspaceOf(routing *v1alpha1.WorkspaceRouting, shares []*v1alpha1.WorkspaceShare, cfg *config.Config, now time.Time) *Workspace {
	status.FillLegacyServices(&routing.Status)
	w := &Workspace{evaluator: share.Evaluator{Routing: routing, Additions: routing.Status.PodAdditions, Config: cfg}, now: now}
	w.shares = w.evaluator.Evaluate(shares, now)
	builder := policy.Builder{Routing: routing, Endpoints: w.addEndpoints()}
	w.Policy = builder.Build(share.InForce(routing, w.shares))
	for _, v := range w.shares {
		if v.IsInForce() && v.Spec.Port != 0 {
			w.addPort(v)
		}
	}
	slices.Sort(w.ProtectedOrigins)
	w.Origins = slices.Concat(w.ProtectedOrigins, w.otherOrigins)
	return w
}

func (w *Workspace) routing() *v1alpha1.WorkspaceRouting { return w.evaluator.Routing }

// addEndpoints adds a target for each public endpoint, and returns those endpoints for the policy.
func (w *Workspace) addEndpoints() (endpoints []policy.Endpoint) {
	routing, proxyPort := w.routing(), policy.SidecarPort(w.evaluator.Additions)
	served := map[*v1alpha1.Endpoint]*v1alpha1.ExposedEndpoint{}
	for component, statuses := range routing.Status.ExposedEndpoints {
		specs := routing.Spec.Endpoints[component]
		for i := range statuses {
			at := slices.IndexFunc(specs, func(e v1alpha1.Endpoint) bool { return e.Name == statuses[i].Name && e.IsPublic() })
			if at >= 0 && (len(statuses[i].Routes) > 0 || statuses[i].URL != "") {
				served[&specs[at]] = &statuses[i]
			}
		}
	}
	// Of two uses of a name, the one that is served counts.
	isServed, isAdded := map[string]bool{}, map[string]bool{}
	for e := range served {
		isServed[e.Name] = true
	}
	id := naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)
	for e := range policy.Endpoints(routing) {
		hash, exposed := naming.HostHash(routing.Namespace, id, e.Name), served[e]
		isTunnel := e.Protocol == v1alpha1.ProtocolTCP && e.IsSecure() && proxyPort != 0
		if isAdded[hash] || !e.IsPublic() || !e.IsHTTP() && !isTunnel || isServed[e.Name] && exposed == nil {
			continue
		}
		place := &Target{Hash: hash, ListedEndpoint: access.ListedEndpoint{
			Name: e.Name, Port: e.TargetPort, Main: e.IsMain(), Tunnel: isTunnel, Protected: proxyPort != 0 && e.IsSecure(), People: access.People(e.Access),
		}}
		isAdded[hash] = true
		endpoints, w.Targets = append(endpoints, policy.Endpoint{Endpoint: e}), append(w.Targets, place)
		if exposed == nil {
			continue
		}
		if place.URL = exposed.URL; proxyPort == 0 {
			continue
		}
		// The port shows what cluster.routing.protect_all has put behind the proxy.
		place.Protected = place.Protected || exposed.Service != nil && exposed.Service.Port == proxyPort
		for _, route := range exposed.Routes {
			w.addOrigin(place, route.Origin, route.State)
		}
	}
	return endpoints
}

func (w *Workspace) addPort(v share.Evaluation) {
	hash := share.HostHash(w.routing(), &v.Spec)
	place := w.TargetAt(hash)
	if place == nil {
		place = &Target{Hash: hash, ListedEndpoint: access.ListedEndpoint{Name: share.Target(&v.Spec), Port: v.Spec.Port, Protected: true, OnDemand: true}}
		w.Targets = append(w.Targets, place)
	}
	if v.Status.Phase == v1alpha1.ShareFailed {
		place.Problem = v.Status.Message
	}
	if place.URL == "" && w.addOrigin(place, v.Status.URL, v1alpha1.RoutePublished) {
		place.URL = v.Status.URL
	}
}

func (w *Workspace) addOrigin(place *Target, origin string, state v1alpha1.RouteState) (added bool) {
	if !strings.HasPrefix(origin, "https://") || access.HostHashAt(origin) != place.Hash {
		return false
	}
	if place.Protected && !place.Tunnel && state.CarriesURL() {
		w.ProtectedOrigins = append(w.ProtectedOrigins, origin)
	} else {
		w.otherOrigins = append(w.otherOrigins, origin)
	}
	if state != v1alpha1.RoutePending && state != v1alpha1.RouteRejected {
		place.accepted = append(place.accepted, origin)
	}
	return true
}

// Serves reports whether the router has accepted an origin for the place.
func (p *Target) Serves(origin string) bool { return slices.Contains(p.accepted, origin) }

// TargetAt returns the place whose hosts carry a hash, or nil.
func (w *Workspace) TargetAt(hash string) *Target {
	return w.place(func(p *Target) bool { return p.Hash == hash })
}

// TargetNamed returns the endpoint with a name, or else the place at a port with that number, or nil.
func (w *Workspace) TargetNamed(target string) *Target {
	if named := w.place(func(p *Target) bool { return p.Name == target }); named != nil {
		return named
	}
	port := PortOf(target)
	return w.place(func(p *Target) bool { return p.Port == port })
}

func (w *Workspace) place(matches func(*Target) bool) *Target {
	if at := slices.IndexFunc(w.Targets, matches); at >= 0 {
		return w.Targets[at]
	}
	return nil
}

// IsStopped goes by the spec, since a stopped workspace's routes last for the grace period.
func (w *Workspace) IsStopped() bool { return w.routing().Spec.Stopped }

// GroupsOf returns the person's groups that the workspace names, first those that count at an origin.
func (w *Workspace) GroupsOf(who access.Identity, origin string) []string {
	named := slices.Clone(w.People.Groups)
	for _, at := range append([]string{origin}, w.ProtectedOrigins...) {
		e := w.Endpoints[access.HostHashAt(at)]
		named = append(named, e.People.Groups...)
		for _, share := range e.Shares {
			named = append(named, share.Groups...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(named, func(group string) bool {
		again := seen[group]
		seen[group] = true
		return again || !who.IsIn(group)
	})
}

// HolderOf returns the identity of whoever shows a link's secret at an origin, if it is that of a share in force there.
func (w *Workspace) HolderOf(secret, origin string) (access.Identity, bool) {
	digest := access.LinkDigest(secret)
	for _, v := range w.shares {
		if secret != "" && v.IsInForce() && strings.EqualFold(v.Spec.LinkDigest, digest) && share.HostHash(w.routing(), &v.Spec) == access.HostHashAt(origin) {
			return access.Identity{User: access.LinkPrefix + v.Name, ByName: true, Link: digest}, true
		}
	}
	return access.Identity{}, false
}
