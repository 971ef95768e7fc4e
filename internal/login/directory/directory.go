// Package directory is the login service's cache of routings, shares and requests, and its only code that writes in users' namespaces.
package directory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/revocations"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// maxNameBytes bounds the names in a routing's summary. People beyond it have access, but do not find it in their list.
	maxNameBytes = 32 << 10
	// maxReads bounds concurrent reads, and so the memory used, for routings that are too large to cache.
	maxReads = 4
	// recheckCRDs is how often to look for the optional CRDs, which may be installed after the login service starts.
	recheckCRDs = 30 * time.Second
)

// Directory caches a cluster's routings and shares.
type Directory struct {
	// Accounts has to be set before Start.
	Accounts Accounts

	client      *kube.Client
	routings    *kube.Store[summary]
	shares      *shares.Store
	revocations *revocations.Store
	requests    *requestCache
	names       names
	config      atomic.Pointer[config.Config]
	reading     *semaphore.Weighted
	accountKeys accountKeyCache
}

// Accounts describes the identity provider's users and groups.
type Accounts struct {
	// AreOpenShifts means that they are those of OpenShift itself, which class openshift-oauth names too.
	AreOpenShifts bool
	// IgnoredGroups are groups that everyone is in, and that the login service leaves out of every identity.
	IgnoredGroups []string
}

// summary is the cached form of a routing. It is empty if the routing is irrelevant to the login service.
type summary struct {
	hashes, origins    []string
	owner, workspaceID string
	// alias is the name of the routing's DevWorkspace, or empty.
	alias     string
	createdAt int64
	// people has the owner, the members and the people of single endpoints.
	people access.People
	ready  bool
	packed kube.Packed
}

// New returns a directory that is empty until it is started. It ignores all shares until Configure is called.
// namespace is the controller's.
func New(c *kube.Client, namespace string, revoked *revocations.Store) *Directory {
	d := &Directory{
		client: c, revocations: revoked, names: newNames(), shares: shares.New(c, shareKeys, "create", "delete"), reading: semaphore.NewWeighted(maxReads),
		requests: newRequestCache(namespace),
	}
	d.routings = kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, d.summarize, routingKeys)
	d.routings.OnChange(d.names.routings.update)
	d.shares.OnChange(d.names.shares.update)
	d.Configure(&config.Config{})
	return d
}

// routingKeys are the hashes of a routing's hosts, and its alias after its namespace and a slash.
func routingKeys(e *kube.Entry[summary]) []string {
	if e.Value.alias == "" {
		return e.Value.hashes
	}
	return append(slices.Clip(e.Value.hashes), e.Key.Namespace+"/"+e.Value.alias)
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

// isIgnored reports whether the login service treats a routing as if it did not exist.
func (d *Directory) isIgnored(routing *v1alpha1.WorkspaceRouting) bool {
	// A finalizer can hold a deleted routing for any length of time. With the orphan finalizer, its workspace is meant to run on.
	isDeleted := routing.DeletionTimestamp != nil && !slices.Contains(routing.Finalizers, metav1.FinalizerOrphanDependents)
	// Class openshift-oauth names OpenShift users. At another identity provider, the same name may belong to someone else.
	return isDeleted || hasOpenShiftsLogin(routing) && !d.Accounts.AreOpenShifts
}

func hasOpenShiftsLogin(routing *v1alpha1.WorkspaceRouting) bool {
	return cmp.Or(routing.Spec.RoutingClass, routing.Status.RoutingClass) == naming.OpenShiftOAuthClass
}

func (d *Directory) summarize(routing *v1alpha1.WorkspaceRouting, err error) summary {
	if err != nil || d.isIgnored(routing) {
		return summary{}
	}
	w := WorkspaceOf(routing, nil, &config.Config{}, time.Time{})
	s, budget := summary{
		origins: w.Origins, owner: routing.Spec.Access.Owner, workspaceID: w.id(), alias: w.alias, createdAt: routing.CreationTimestamp.Unix(),
		ready: routing.Status.Phase == v1alpha1.PhaseReady,
	}, maxNameBytes
	add := func(to *[]string, names []string) {
		for _, name := range names {
			budget -= len(name) + 16
			if budget >= 0 {
				*to = append(*to, name)
			}
		}
	}
	if s.owner != "" {
		s.people.Users = []string{s.owner}
	}
	add(&s.people.Groups, routing.Spec.Access.Groups)
	add(&s.people.Users, routing.Spec.Access.Users)
	for _, target := range w.Targets {
		s.hashes = append(s.hashes, target.Hash)
		add(&s.people.Groups, target.People.Groups)
		add(&s.people.Users, target.People.Users)
	}
	if s.isEmpty() {
		return summary{}
	}
	s.packed = kube.Pack(routing)
	return s
}

func (s *summary) isEmpty() bool {
	return s.people.Users == nil && s.people.Groups == nil && len(s.origins) == 0
}

// Configure applies the admin's settings.
func (d *Directory) Configure(cfg *config.Config) { d.config.Store(cfg) }

// Start fills the directory, and keeps it current until ctx ends.
func (d *Directory) Start(ctx context.Context) error {
	d.routings.Start(ctx, d.client)
	watchOptional := func(ctx context.Context) error {
		apis, err := d.client.Discover(ctx)
		if err != nil {
			return err
		}
		return cmp.Or(d.shares.Follow(ctx, apis), d.revocations.Follow(ctx, apis), d.requests.Follow(ctx, d.client, apis.Requests))
	}
	if err := d.client.Await(ctx, "start", watchOptional); err != nil {
		return err
	}
	isComplete := func() bool { return d.shares.IsEnabled() && d.revocations.IsEnabled() && d.requests.IsEnabled() }
	go func() {
		_ = wait.PollUntilContextCancel(ctx, recheckCRDs, false, func(context.Context) (bool, error) {
			return isComplete() || watchOptional(ctx) == nil && isComplete(), nil
		})
	}()
	return cmp.Or(d.routings.Wait(ctx), d.shares.Wait(ctx), d.revocations.Wait(ctx), d.requests.Wait(ctx))
}

// IsCurrent reports whether the watches are connected to the API server, so that the cache is up to date.
func (d *Directory) IsCurrent() bool {
	return d.routings.Connection().Up && isCurrent(d.shares.OptionalStore) && isCurrent(d.revocations.BlockStore) && isCurrent(d.revocations.SignOutStore)
}

func isCurrent[V any](store *kube.OptionalStore[V]) bool {
	return !store.IsEnabled() || store.Connection().Up
}

// find returns the routing that has a target with the host hash, or nil. A non-empty origin has to match as well.
func (d *Directory) find(hash, origin string) *kube.Entry[summary] {
	found := slices.DeleteFunc(d.routings.Find(hash), func(e *kube.Entry[summary]) bool { return origin != "" && !slices.Contains(e.Value.origins, origin) })
	for _, port := range d.shares.Find(hash) {
		e := d.routings.Get(shares.RoutingOf(port))
		if e != nil && !e.Value.isEmpty() && access.HostHashAt(port.Value.Status.URL) == hash && (origin == "" || origin == port.Value.Status.URL) {
			found = append(found, e)
		}
	}
	if len(found) == 0 {
		return nil
	}
	// If two routings have the same workspace ID, only the first gets its children. Prefer that one, which is Ready.
	return found[max(0, slices.IndexFunc(found, func(e *kube.Entry[summary]) bool { return e.Value.ready }))]
}

// HasOrigin reports whether a login may redirect to an origin. It reads only the cache.
func (d *Directory) HasOrigin(origin string) bool {
	return origin != "" && d.find(access.HostHashAt(origin), origin) != nil
}

// HasLink reports whether any share has a link's digest. It reads only the cache. Path links do not count, since they start no session.
func (d *Directory) HasLink(digest string) bool {
	return d.config.Load().Shares.Links && len(d.shares.Find(digest)) > 0
}

// ByOrigin returns the workspace that has an origin's host hash, or nil. Check its Origins to see if it still has the origin.
func (d *Directory) ByOrigin(ctx context.Context, origin string) (*Workspace, error) {
	hash := access.HostHashAt(origin)
	return d.load(ctx, cmp.Or(d.find(hash, origin), d.find(hash, "")))
}

// Get returns the workspace with a namespace and a routing's name or an alias, or nil.
func (d *Directory) Get(ctx context.Context, key client.ObjectKey) (*Workspace, error) {
	return d.load(ctx, d.resolve(key))
}

// resolve prefers a routing that has the name itself. Of several with one alias, the older are left over from earlier DevWorkspaces.
func (d *Directory) resolve(key client.ObjectKey) *kube.Entry[summary] {
	if e := d.routings.Get(key); e != nil && !e.Value.isEmpty() {
		return e
	} else if aliased := d.routings.Find(key.String()); len(aliased) > 0 {
		return slices.MaxFunc(aliased, func(a, b *kube.Entry[summary]) int {
			return cmp.Or(cmp.Compare(a.Value.createdAt, b.Value.createdAt), strings.Compare(a.Key.Name, b.Key.Name))
		})
	}
	return nil
}

func (d *Directory) load(ctx context.Context, e *kube.Entry[summary]) (*Workspace, error) {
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
	// A routing that is read from the API server can be newer than its summary.
	if err := d.client.Load(ctx, e.Key, e.Value.packed, routing); err != nil || d.isIgnored(routing) {
		return nil, client.IgnoreNotFound(err)
	}
	cfg := *d.config.Load()
	if !d.shares.IsEnabled() {
		cfg.Shares = config.Shares{}
	}
	w := newWorkspace(routing, d.shares.Of(e.Key), &cfg, d.revocations.Blocks(), time.Now())
	w.SetRequests(d.requests.recent(e.Key))
	w.cannotRequest = !d.requests.IsEnabled()
	if !hasOpenShiftsLogin(routing) {
		w.ignoredGroups = d.Accounts.IgnoredGroups
	}
	if w.alias != "" {
		// An alias that leads to another routing must not be shown, or used in a link.
		if named := d.resolve(client.ObjectKey{Namespace: e.Key.Namespace, Name: w.alias}); named == nil || named.Key != e.Key {
			w.alias = ""
		}
	}
	return w, nil
}

// OriginOf returns any one origin of the workspace called "namespace/name", or "" if it has none.
func (d *Directory) OriginOf(name string) string {
	namespace, name, _ := strings.Cut(name, "/")
	if e := d.routings.Get(client.ObjectKey{Namespace: namespace, Name: name}); e != nil && len(e.Value.origins) > 0 {
		return e.Value.origins[0]
	}
	return ""
}

// IsLarge reports whether a routing is too large for the cache, so that Get has to read it from the API server.
func (d *Directory) IsLarge(key client.ObjectKey) bool {
	e := d.routings.Get(key)
	return e != nil && !e.Value.isEmpty() && e.Value.packed == nil
}
