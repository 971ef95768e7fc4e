package directory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Workspace is a snapshot of a routing and its shares.
type Workspace struct {
	// Policy includes every target, whether it is served or not. Its Origins are those to which a login may redirect.
	*access.Policy
	// ProtectedOrigins belong to the active routes that lead a browser to the sidecar. They come first in Policy.Origins.
	ProtectedOrigins []string
	Targets          []*Target

	// alias is the name by which people know the workspace, if that is not the routing's.
	alias        string
	otherOrigins []string
	evaluator    share.Evaluator
	shares       []share.Evaluation
	// pending has the requests that the controller has not answered, the oldest first.
	pending       []*v1alpha1.WorkspaceRequest
	cannotRequest bool
	// ignoredGroups let nobody in, though the workspace may name them.
	ignoredGroups []string
	now           time.Time
}

// Target is a public endpoint, or a port on demand.
type Target struct {
	access.ListedEndpoint
	// Hash is the part of the target's host names that identifies it.
	Hash string
	// share is the oldest share of a port on demand, whose status says why the port has no URL. closesAt is the end of the last one.
	share    *v1alpha1.WorkspaceShare
	closesAt time.Time
	// accepted lists the target's origins whose routes the router has accepted.
	accepted []string
}

// WorkspaceOf builds a snapshot in which nobody is blocked.
func WorkspaceOf(routing *v1alpha1.WorkspaceRouting, shares []*v1alpha1.WorkspaceShare, cfg *config.Config, now time.Time) *Workspace {
	return newWorkspace(routing, shares, cfg, revocation.Blocks{}, now)
}

// newWorkspace builds a snapshot. It takes origins only from statuses, which users cannot write. As a second check, each
// origin's host has to contain its target's hash.
func newWorkspace(routing *v1alpha1.WorkspaceRouting, shares []*v1alpha1.WorkspaceShare, cfg *config.Config, blocks revocation.Blocks, now time.Time) *Workspace {
	status.FillLegacyServices(&routing.Status)
	w := &Workspace{evaluator: share.Evaluator{Routing: routing, Additions: routing.Status.PodAdditions, Config: cfg, Blocks: blocks}, alias: state.Alias(routing), now: now}
	// Any stop closes the ports, and the evaluator knows only of spec.stopped.
	evaluator, effective := w.evaluator, *routing
	evaluator.Routing, effective.Spec.Stopped = &effective, w.IsStopped()
	w.shares = evaluator.Evaluate(shares, now)
	builder := policy.Builder{Routing: routing, Endpoints: w.addEndpoints()}
	w.Policy = builder.Build(share.InForce(routing, w.shares))
	for _, e := range w.shares {
		if e.IsInForce() && e.Spec.Port != 0 {
			w.addPort(e)
		}
	}
	slices.Sort(w.ProtectedOrigins)
	w.Origins = slices.Concat(w.ProtectedOrigins, w.otherOrigins)
	return w
}

func (w *Workspace) routing() *v1alpha1.WorkspaceRouting { return w.evaluator.Routing }

func (w *Workspace) id() string {
	return naming.WorkspaceID(w.routing().Spec.WorkspaceID, w.routing().Name)
}

// name returns the name by which people know the workspace.
func (w *Workspace) name() string { return cmp.Or(w.alias, w.routing().Name) }

// addEndpoints adds a target for each public endpoint, and returns those endpoints for the policy.
func (w *Workspace) addEndpoints() (endpoints []policy.Endpoint) {
	routing, sidecarPort := w.routing(), policy.SidecarPort(w.evaluator.Additions)
	served := map[*v1alpha1.Endpoint]*v1alpha1.ExposedEndpoint{}
	// If two endpoints have the same name, the one that is served becomes the target.
	isServed, isAdded := map[string]bool{}, map[string]bool{}
	for component, statuses := range routing.Status.ExposedEndpoints {
		specs := routing.Spec.Endpoints[component]
		for i := range statuses {
			at := slices.IndexFunc(specs, func(e v1alpha1.Endpoint) bool { return e.Name == statuses[i].Name && e.IsPublic() })
			if at >= 0 && (len(statuses[i].Routes) > 0 || statuses[i].URL != "") {
				served[&specs[at]] = &statuses[i]
				isServed[statuses[i].Name] = true
			}
		}
	}
	id, protectAll := w.id(), w.evaluator.Config.ProtectAll
	for e := range policy.Endpoints(routing) {
		hash, exposed := naming.HostHash(routing.Namespace, id, e.Name), served[e]
		isTunnel := e.Protocol == v1alpha1.ProtocolTCP && e.IsSecure() && sidecarPort != 0
		if isAdded[hash] || !e.IsPublic() || !e.IsHTTP() && !isTunnel || isServed[e.Name] && exposed == nil {
			continue
		}
		target := &Target{Hash: hash, ListedEndpoint: access.ListedEndpoint{
			Name: e.Name, Port: e.TargetPort, Main: e.IsMain(), Tunnel: isTunnel, Protected: sidecarPort != 0 && e.IsSecure(), People: access.People(e.Access),
			OpenToAll: state.IsOpenToAll(routing, e.IsSecure() || protectAll),
		}}
		isAdded[hash] = true
		endpoints, w.Targets = append(endpoints, policy.Endpoint{Endpoint: e}), append(w.Targets, target)
		if exposed == nil {
			continue
		}
		target.URL = exposed.URL
		if sidecarPort == 0 {
			continue
		}
		// cluster.routing.protect_all can protect an endpoint that is not secure. Only its Service's port shows that.
		target.Protected = target.Protected || exposed.Service != nil && exposed.Service.Port == sidecarPort
		target.OpenToAll = target.OpenToAll && !target.Protected
		for _, route := range exposed.Routes {
			w.addOrigin(target, route.Origin, route.State)
		}
	}
	return endpoints
}

func (w *Workspace) addPort(e share.Evaluation) {
	hash := share.HostHash(w.routing(), &e.Spec)
	target := w.TargetAt(hash)
	if target == nil {
		entry := w.Endpoints[hash]
		target = &Target{Hash: hash, share: e.WorkspaceShare, closesAt: time.Unix(entry.ClosesAt, 0).UTC(), ListedEndpoint: access.ListedEndpoint{
			Name: share.Target(&e.Spec), Port: e.Spec.Port, Protected: true, OnDemand: true, AppHost: attribute.Public,
		}}
		if entry.Localhost {
			target.AppHost = attribute.Localhost
		}
		w.Targets = append(w.Targets, target)
	}
	if target.URL == "" && w.addOrigin(target, e.Status.URL, v1alpha1.RoutePublished) {
		target.URL = e.Status.URL
	}
}

func (w *Workspace) addOrigin(target *Target, origin string, route v1alpha1.RouteState) (added bool) {
	if !strings.HasPrefix(origin, "https://") || access.HostHashAt(origin) != target.Hash {
		return false
	}
	if target.Protected && !target.Tunnel && route.CarriesURL() {
		w.ProtectedOrigins = append(w.ProtectedOrigins, origin)
	} else {
		w.otherOrigins = append(w.otherOrigins, origin)
	}
	if route != v1alpha1.RoutePending && route != v1alpha1.RouteRejected {
		target.accepted = append(target.accepted, origin)
	}
	return true
}

// Serves reports whether the router has accepted the target's route for an origin.
func (t *Target) Serves(origin string) bool { return slices.Contains(t.accepted, origin) }

// TargetAt returns the target with the given host hash, or nil.
func (w *Workspace) TargetAt(hash string) *Target {
	return w.findTarget(func(t *Target) bool { return t.Hash == hash })
}

// TargetNamed returns the target with the given name or, failing that, with that port number. It returns nil if there is none.
func (w *Workspace) TargetNamed(name string) *Target {
	if named := w.findTarget(func(t *Target) bool { return t.Name == name }); named != nil {
		return named
	}
	port := access.PortOf(name)
	return w.findTarget(func(t *Target) bool { return t.Port == port })
}

func (w *Workspace) findTarget(matches func(*Target) bool) *Target {
	if at := slices.IndexFunc(w.Targets, matches); at >= 0 {
		return w.Targets[at]
	}
	return nil
}

// IsStopped does not go by the routes, which a stopped workspace can keep for the grace period.
func (w *Workspace) IsStopped() bool { return sleep.IsStopped(w.routing()) }

// IsClosedToLogins reports whether the workspace must get no new session and no new token. The controller lacks the rights to
// update its policy, so it could not end them.
func (w *Workspace) IsClosedToLogins() bool {
	return status.LacksPermission(&w.routing().Status) != nil
}

// IsServed reports whether the router can be assumed to send requests for the workspace's URLs to a pod by now.
func (w *Workspace) IsServed() bool { return state.IsServed(w.routing(), w.now) }

// GroupsOf returns those of a user's groups that the workspace names. The groups that give access to origin come first.
func (w *Workspace) GroupsOf(who access.Identity, origin string) []string {
	named := slices.Clone(w.People.Groups)
	for _, at := range append([]string{origin}, w.ProtectedOrigins...) {
		e := w.Endpoints[access.HostHashAt(at)]
		named = append(named, e.People.Groups...)
		for _, share := range e.Shares {
			named = append(named, share.Groups...)
		}
	}
	return slices.DeleteFunc(access.UniqueNames(named), func(group string) bool { return !who.IsIn(group) })
}

// NamedIgnoredGroup returns a group that the routing or one of its shares names and that lets nobody in, or "".
func (w *Workspace) NamedIgnoredGroup() string {
	if len(w.ignoredGroups) == 0 {
		return ""
	}
	named := slices.Clone(w.People.Groups)
	for _, target := range w.Targets {
		named = append(named, target.People.Groups...)
	}
	for _, e := range w.shares {
		if e.IsInForce() {
			named = append(named, e.Spec.Groups...)
		}
	}
	return w.firstIgnored(named)
}

func (w *Workspace) firstIgnored(groups []string) string {
	if at := slices.IndexFunc(groups, func(group string) bool { return slices.Contains(w.ignoredGroups, group) }); at >= 0 {
		return groups[at]
	}
	return ""
}

// LastLinkEnd returns when the last of the workspace's links ends, or zero if it has none. A link's session lasts that long.
func (w *Workspace) LastLinkEnd() (end time.Time) {
	for _, e := range w.shares {
		if e.Spec.LinkDigest != "" && e.Until.After(end) {
			end = e.Until
		}
	}
	return end
}

// HolderOf returns the identity for the holder of a share link, or false if no share in force at origin has that secret.
// It must ignore path links, since a session would open every path.
func (w *Workspace) HolderOf(secret, origin string) (access.Identity, bool) {
	digest := access.LinkDigest(secret)
	for _, e := range w.shares {
		if secret != "" && e.IsInForce() && strings.EqualFold(e.Spec.LinkDigest, digest) && share.HostHash(w.routing(), &e.Spec) == access.HostHashAt(origin) {
			return access.LinkHolder(e.Name, digest), true
		}
	}
	return access.Identity{}, false
}
