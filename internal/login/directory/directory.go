// Package directory is what the login service knows of workspaces, and the only code by which it writes to the cluster.
package directory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// maxNameBytes bounds the names by which a routing is listed. Those past it get in all the same.
	maxNameBytes = 32 << 10
	// maxReads bounds the memory for routings that are too large to keep.
	maxReads = 4
	// The CRD of shares may be installed after us.
	recheckShares = 30 * time.Second
)

// Directory caches a cluster's routings and shares.
type Directory struct {
	client   *kube.Client
	routings *kube.Store[kept]
	shares   *shares.Store
	config   atomic.Pointer[config.Config]
	reading  *semaphore.Weighted
	issuer   issuer
}

// kept is empty for a routing that is nothing to any of our people.
type kept struct {
	hashes, origins []string
	owner           string
	people          access.People
	ready           bool
	packed          kube.Packed
}

// New returns a directory that is empty until it is started. No share counts until it is configured.
func New(c *kube.Client) *Directory {
	d := &Directory{
		client: c, shares: shares.New(c, shareKeys, "create", "delete"), reading: semaphore.NewWeighted(maxReads),
		routings: kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, keep, func(e *kube.Entry[kept]) []string { return e.Value.hashes }),
	}
	d.Configure(&config.Config{})
	return d
}

func shareKeys(s *v1alpha1.WorkspaceShare) (keys []string) {
	if s.Spec.Port != 0 && s.Status.URL != "" {
		keys = append(keys, access.HostHashAt(s.Status.URL))
	}
	if s.Spec.LinkDigest != "" {
		keys = append(keys, strings.ToLower(s.Spec.LinkDigest))
	}
	return keys
}

func keep(routing *v1alpha1.WorkspaceRouting, err error) kept {
	// That class's people are OpenShift's, and a name may be someone else's at our provider.
	if err != nil || cmp.Or(routing.Spec.RoutingClass, routing.Status.RoutingClass) == "openshift-oauth" {
		return kept{}
	}
	w := WorkspaceOf(routing, nil, &config.Config{}, time.Time{})
	k, budget := kept{origins: w.Origins, owner: routing.Spec.Access.Owner, ready: routing.Status.Phase == v1alpha1.PhaseReady}, maxNameBytes
	add := func(to *[]string, names []string) {
		for _, name := range names {
			if budget -= len(name) + 16; budget >= 0 {
				*to = append(*to, name)
			}
		}
	}
	add(&k.people.Groups, routing.Spec.Access.Groups)
	add(&k.people.Users, routing.Spec.Access.Users)
	for _, place := range w.Targets {
		k.hashes = append(k.hashes, place.Hash)
		add(&k.people.Groups, place.People.Groups)
		add(&k.people.Users, place.People.Users)
	}
	if k.isEmpty() {
		return kept{}
	}
	k.packed = kube.Pack(routing)
	return k
}

func (k *kept) isEmpty() bool {
	return k.owner == "" && k.people.Users == nil && k.people.Groups == nil && len(k.origins) == 0
}

// Configure puts the admin's settings in force.
func (d *Directory) Configure(cfg *config.Config) { d.config.Store(cfg) }

// Start fills the directory, and keeps it current until ctx ends.
func (d *Directory) Start(ctx context.Context) error {
	d.routings.Start(ctx, d.client)
	followShares := func(ctx context.Context) error {
		apis, err := d.client.Discover(ctx)
		if err != nil {
			return err
		}
		return d.shares.Follow(ctx, apis)
	}
	if err := d.client.Await(ctx, "start", followShares); err != nil {
		return err
	}
	go func() {
		_ = wait.PollUntilContextCancel(ctx, recheckShares, false, func(context.Context) (bool, error) {
			return d.shares.IsEnabled() || followShares(ctx) == nil && d.shares.IsEnabled(), nil
		})
	}()
	return cmp.Or(d.routings.Wait(ctx), d.shares.Wait(ctx))
}

// IsCurrent reports whether a change would have reached us.
func (d *Directory) IsCurrent() bool {
	return d.routings.Connection().Up && (!d.shares.IsEnabled() || d.shares.Connection().Up)
}

// find returns the routing with a place whose hosts carry a hash, or nil. With an origin, the place has to have that.
func (d *Directory) find(hash, origin string) *kube.Entry[kept] {
	found := slices.DeleteFunc(d.routings.Find(hash), func(e *kube.Entry[kept]) bool { return origin != "" && !slices.Contains(e.Value.origins, origin) })
	for _, port := range d.shares.Find(hash) {
		if e := d.routings.Get(shares.RoutingOf(port)); e != nil && access.HostHashAt(port.Value.Status.URL) == hash && (origin == "" || origin == port.Value.Status.URL) {
			found = append(found, e)
		}
	}
	if len(found) == 0 {
		return nil
	}
	// Of two routings with one workspace id, only the first gets its objects.
	return found[max(0, slices.IndexFunc(found, func(e *kube.Entry[kept]) bool { return e.Value.ready }))]
}

// Has reports whether people may be returned to an origin. It makes no request.
func (d *Directory) Has(origin string) bool {
	return origin != "" && d.find(access.HostHashAt(origin), origin) != nil
}

// HasLink reports whether any share has a link's digest. It makes no request.
func (d *Directory) HasLink(digest string) bool {
	return d.config.Load().Shares.Links && len(d.shares.Find(digest)) > 0
}

// At returns the workspace that an origin is or was for, or nil. Only its Origins say whether it still is.
func (d *Directory) At(ctx context.Context, origin string) (*Workspace, error) {
	hash := access.HostHashAt(origin)
	return d.load(ctx, cmp.Or(d.find(hash, origin), d.find(hash, "")))
}

// Named returns a workspace, or nil.
func (d *Directory) Named(ctx context.Context, key client.ObjectKey) (*Workspace, error) {
	return d.load(ctx, d.routings.Get(key))
}

func (d *Directory) load(ctx context.Context, e *kube.Entry[kept]) (*Workspace, error) {
	if e == nil || e.Value.isEmpty() {
		return nil, nil
	}
	if e.Value.packed == nil {
		if err := d.reading.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer d.reading.Release(1)
	}
	routing := &v1alpha1.WorkspaceRouting{}
	if err := d.client.Load(ctx, e.Key, e.Value.packed, routing); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	cfg := *d.config.Load()
	if !d.shares.IsEnabled() {
		cfg.Shares = config.Shares{}
	}
	return WorkspaceOf(routing, d.shares.Of(e.Key), &cfg, time.Now()), nil
}

// OriginOf returns one origin of the workspace with a namespace and name, or nothing.
func (d *Directory) OriginOf(name string) string {
	namespace, name, _ := strings.Cut(name, "/")
	if e := d.routings.Get(client.ObjectKey{Namespace: namespace, Name: name}); e != nil && len(e.Value.origins) > 0 {
		return e.Value.origins[0]
	}
	return ""
}

// Naming lists the workspaces that name someone and have every word of a search, their own first. Only View says what they may know.
func (d *Directory) Naming(who access.Identity, search string) []client.ObjectKey {
	// Looking a group up in a GroupSet is slow, so that is done once for each and not for each routing.
	who.Groups, who.GroupSet = slices.DeleteFunc(slices.Collect(maps.Keys(d.groups())), func(group string) bool { return !who.IsIn(group) }), nil
	shared, cfg, now := map[client.ObjectKey]bool{}, d.config.Load(), time.Now()
	for _, e := range d.shares.List() {
		if s := e.Value; s.Status.Phase != v1alpha1.ShareFailed && now.Before(share.End(s, cfg)) && share.People(&s.Spec).Include(who) {
			shared[shares.RoutingOf(e)] = true
		}
	}
	words := strings.Fields(strings.ToLower(search))
	matches := func(e *kube.Entry[kept]) bool {
		return !slices.ContainsFunc(words, func(word string) bool {
			return !strings.Contains(e.Key.String()+" "+strings.ToLower(e.Value.owner), word)
		})
	}
	var own, others []client.ObjectKey
	for _, e := range d.routings.List() {
		if isOwner := e.Value.owner != "" && who.Is(e.Value.owner); isOwner && matches(e) {
			own = append(own, e.Key)
		} else if (shared[e.Key] || e.Value.people.Include(who)) && matches(e) {
			others = append(others, e.Key)
		}
	}
	byName := func(a, b client.ObjectKey) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return strings.Compare(a.Namespace, b.Namespace)
	}
	slices.SortFunc(own, byName)
	slices.SortFunc(others, byName)
	return append(own, others...)
}

// GroupsInUse returns those of some groups that any routing or share names.
func (d *Directory) GroupsInUse(groups []string) []string {
	named := d.groups()
	return slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return !named[group] })
}

func (d *Directory) groups() map[string]bool {
	named := map[string]bool{}
	note := func(groups []string) {
		for _, group := range groups {
			named[group] = true
		}
	}
	for _, e := range d.routings.List() {
		note(e.Value.people.Groups)
	}
	for _, e := range d.shares.List() {
		note(e.Value.Spec.Groups)
	}
	return named
}

// Create makes a share, and gives it its name.
func (d *Directory) Create(ctx context.Context, s *v1alpha1.WorkspaceShare) error {
	err := d.client.Create(ctx, s)
	if err == nil {
		d.awaitEcho(ctx, kube.Wrote(s))
	}
	return err
}

// Delete removes a share.
func (d *Directory) Delete(ctx context.Context, s *v1alpha1.WorkspaceShare) error {
	err := client.IgnoreNotFound(d.client.Delete(ctx, s.DeepCopy(), client.Preconditions{UID: &s.UID}))
	if err == nil {
		d.awaitEcho(ctx, kube.Deleted(s))
	}
	return err
}

// awaitEcho lets the next page show a change. It is made all the same if the cache lags.
func (d *Directory) awaitEcho(ctx context.Context, write kube.Write) {
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 2*time.Second, true, func(context.Context) (bool, error) { return d.shares.Reflects(write), nil })
}
