// Package routing reconciles WorkspaceRoutings. It decides when a routing gets a pass, and carries out the decisions about its
// children and status, which the packages under internal/model make.
package routing

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/controllers/internal/revoke"
	"github.com/workspace-routing/workspace-routing/controllers/internal/settings"
	"github.com/workspace-routing/workspace-routing/controllers/internal/sidecars"
	"github.com/workspace-routing/workspace-routing/controllers/internal/workloads"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/accounts"
	"github.com/workspace-routing/workspace-routing/internal/kube/requests"
	"github.com/workspace-routing/workspace-routing/internal/kube/revocations"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
)

// Controller reconciles the routings of the classes that it has solvers for.
type Controller struct {
	client   *kube.Client
	settings *settings.Settings
	solvers  render.Solvers
	recorder events.EventRecorder
	log      logr.Logger

	routings    cached.Routings
	children    *children.Cache
	shares      *shares.Store
	revocations *revocations.Store
	workloads   *workloads.Cache
	requests    requests.Store
	sidecars    *sidecars.Deliverer
	blocks      *revoke.BlockReporter
	permissions *permissions.Tracker
	annotator   *accounts.Annotator
	tlsSecret   *kube.Scope[bool]
	annotate    kube.OptionalPermission
	// graceRestartedAt is when the controller may last have missed an event. No grace period counts time before it.
	graceRestartedAt atomic.Pointer[time.Time]

	queue        kube.Queue
	backoff      workqueue.TypedRateLimiter[reconcile.Request]
	expectations kube.Expectations
	states       kube.PerObject[state]
	router       routerMonitor
	// sleepPace limits how many workspaces fall asleep in a minute. The limit grows with withWorkloads, the number of routings that have workloads.
	sleepPace     *rate.Limiter
	withWorkloads atomic.Int64
	metrics       *metrics
}

// Start begins to cache routings, and adds the controller to the manager.
func Start(ctx context.Context, mgr manager.Manager, c *kube.Client, s *settings.Settings, solvers render.Solvers, recorder events.EventRecorder) (*Controller, error) {
	r := &Controller{client: c, settings: s, solvers: solvers, recorder: recorder, log: logr.FromContextOrDiscard(ctx), backoff: kube.Backoff()}
	r.annotate = kube.OptionalPermission{Kind: kinds.WorkspaceRouting, Verbs: []string{"patch"}, Without: "a backup does not record a default class"}
	r.routings = cached.NewRoutings(c, solvers)
	var err error
	if r.permissions, err = permissions.Start(ctx, mgr, c, r); err != nil {
		return nil, err
	}
	r.children = children.NewCache(c, r.routings, r.childChanged, r.permissions.Recheck)
	r.shares = shares.New(c, nil, "patch", "delete", "update status")
	r.shares.OnChange(r.shareChanged)
	r.revocations = revocations.New(c, s.Namespace(), revocations.ControllerVerbs)
	r.revocations.BlockStore.OnChange(r.blockChanged)
	r.revocations.SignOutStore.OnChange(r.signOutChanged)
	r.workloads = workloads.NewCache(c, func(key client.ObjectKey) { r.queue.Add(key, kube.Urgent) }, r.permissions.Recheck)
	r.requests, r.sleepPace = requests.New(s.Namespace(), "delete"), rate.NewLimiter(1, sleep.Pace(0))
	r.requests.OnChange(r.requestChanged)
	var sidecarsErr, blocksErr error
	r.sidecars, sidecarsErr = sidecars.Start(mgr, c, r.children.LoadSecret, func(key client.ObjectKey) { r.queue.Add(key, kube.FollowUp) })
	r.blocks, blocksErr = revoke.StartBlockReporter(mgr, c, r.revocations, r.workspacesWithSidecar)
	if err := cmp.Or(sidecarsErr, blocksErr, revoke.StartSignOutCleaner(mgr, c, r.revocations), r.startAnnotator(mgr)); err != nil {
		return nil, err
	}
	r.sidecars.OnReadinessChange(func(service client.ObjectKey) { r.enqueueOwner(r.children.Service(service)) })
	r.sidecars.OnUse(r.used)
	r.metrics = newMetrics(r)
	r.routings.OnChange(r.routingChanged)
	r.routings.Start(ctx, c)
	// A pass that hangs or has thousands of children stops counting towards the limit of quick passes after a second.
	limits := kube.Limits{MaxQuick: 16, SlowAfter: time.Second, MaxTotal: 128, MaxLarge: 1, IsLarge: r.routings.IsLarge}
	return r, r.queue.Register(mgr, "workspacerouting", controller.Options{Reconciler: r}, limits, func() {
		// Time as a standby does not count towards a grace period.
		r.graceRestartedAt.Store(new(time.Now()))
		r.EnqueueAll()
	})
}

// Watch starts to cache the kinds that the cluster has gained, and checks the optional permissions again.
func (r *Controller) Watch(ctx context.Context, apis kube.APIs) error {
	if err := r.requests.Follow(ctx, r.client, apis.Requests); err != nil {
		return err
	}
	sources := append(r.children.Watch(ctx, apis), r.tlsSecrets()...)
	// Without requests, nobody could wake a workspace that had fallen asleep.
	if r.requests.IsEnabled() {
		sources = append(sources, r.workloads.Sources(apis)...)
	}
	if err := r.permissions.Watch(ctx, sources); err != nil {
		return err
	}
	if apis.Routes {
		if err := r.annotator.Follow(ctx); err != nil {
			return err
		}
	}
	gained, err := r.annotate.Check(ctx, r.client)
	// Every Service in the cluster has EndpointSlices, so they are watched only where class oidc is in use.
	hasSidecar := func(e *cached.Entry) bool { return e.Value.HasSidecar }
	if err == nil && (r.settings.Config().OIDC.LoginURL != "" || slices.ContainsFunc(r.routings.List(), hasSidecar)) {
		var started bool
		started, err = r.sidecars.Watch(ctx)
		gained = gained || started
	}
	if gained {
		r.EnqueueAll()
	}
	return cmp.Or(err, r.shares.Follow(ctx, apis), r.revocations.Follow(ctx, apis))
}

// Wait blocks until the caches are filled.
func (r *Controller) Wait(ctx context.Context) error {
	return cmp.Or(r.children.Wait(ctx), r.shares.Wait(ctx), r.revocations.Wait(ctx), r.requests.Wait(ctx), r.routings.Wait(ctx))
}

// Store returns the cache of routings.
func (r *Controller) Store() cached.Routings { return r.routings }

// Metrics returns the collector of the controller's metrics.
func (r *Controller) Metrics() prometheus.Collector { return r.metrics }

// EnqueueAll schedules a pass over every routing.
func (r *Controller) EnqueueAll() {
	for _, routing := range r.routings.List() {
		r.queue.Add(routing.Key, resyncPriority(routing))
	}
	for _, request := range r.requests.List() {
		r.queue.Add(requests.RoutingOf(request), kube.Urgent)
	}
	// A share needs a pass even if its routing does not exist.
	for _, share := range r.shares.List() {
		r.queue.Add(shares.RoutingOf(share), kube.Background)
	}
}

// connection is the combined state of the watches on routings and their children.
func (r *Controller) connection() lifecycle.Uptime {
	connection := r.routings.Connection().And(r.children.Connection())
	if at := r.graceRestartedAt.Load(); at != nil {
		connection = connection.And(lifecycle.Uptime{Up: true, Since: *at})
	}
	return connection
}
