// Package cached is the store of routings that the controllers share.
package cached

import (
	"context"
	"crypto/sha256"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// largeAbove is the number of endpoints above which a routing counts as large.
const largeAbove = 256

// Routing is what the store keeps of a routing: a summary for event handlers and gauges, and the packed object.
type Routing struct {
	Generation int64
	// Class is empty for a routing that has yet to get the default.
	Class string
	Phase v1alpha1.Phase
	// Degraded is the reason of the Degraded condition, or empty.
	Degraded string
	// Retiring and Silent count the routes in those states.
	Retiring, Silent int32
	// StatusIsCurrent means that the status was written for the current spec.
	StatusIsCurrent bool
	// HasSidecar means that the status lists the sidecar of class oidc.
	HasSidecar bool
	// HasWorkloads means that the status lists workloads to stop and start.
	HasWorkloads bool
	// Uninterrupted has the latest generations that are known to include no stop. The watch sees them even if no pass does.
	Uninterrupted share.Uninterrupted
	// DevWorkspace is the name of the DevWorkspace that the routing was made for, or empty.
	DevWorkspace string
	// Account is the pod's ServiceAccount, if the status has annotations for it.
	Account string

	large bool
	// otherID is the workspace id, if that is not the routing's name.
	otherID string
	pods    Pods
	packed  kube.Packed
}

// Entry is a routing in the store.
type Entry = kube.Entry[Routing]

// Routings holds every routing in the cluster.
type Routings struct {
	*kube.Store[Routing]
	client *kube.Client
}

// NewRoutings returns a store that is empty until it is started.
func NewRoutings(c *kube.Client, solvers render.Solvers) Routings {
	var store *kube.Store[Routing]
	keep := func(routing *v1alpha1.WorkspaceRouting, err error) Routing {
		if err != nil {
			// The API server has validated the spec, so the part that does not decode is the status. The next pass replaces it.
			routing.Status = v1alpha1.WorkspaceRoutingStatus{RoutingClass: routing.Status.RoutingClass}
		}
		r := summarize(routing, solvers)
		if old := store.Get(client.ObjectKeyFromObject(routing)); old != nil && old.UID == routing.UID {
			r.Uninterrupted = old.Value.Uninterrupted
		}
		r.Uninterrupted = r.Uninterrupted.Next(routing)
		return r
	}
	store = kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, keep, index)
	return Routings{store, c}
}

func summarize(routing *v1alpha1.WorkspaceRouting, solvers render.Solvers) Routing {
	r := Routing{
		Generation: routing.Generation, Class: solvers.RecordedClass(routing), Phase: routing.Status.Phase,
		StatusIsCurrent: routing.Status.ObservedGeneration == routing.Generation, HasSidecar: policy.SidecarPort(routing.Status.PodAdditions) != 0,
	}
	r.HasWorkloads, r.DevWorkspace = routing.Status.Sleep != nil, routing.Annotations[dwr.AnnotationName]
	r.Account = inject.AccountOf(routing, routing.Status.PodAdditions)
	r.pods = PodsOf(routing.Namespace, routing.Spec.PodSelector)
	if id := naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name); id != routing.Name {
		r.otherID = id
	}
	count := 0
	for _, endpoints := range routing.Spec.Endpoints {
		count += len(endpoints)
	}
	r.large = count > largeAbove
	if degraded := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionDegraded); degraded != nil {
		r.Degraded = degraded.Reason
	}
	for _, endpoints := range routing.Status.ExposedEndpoints {
		for i := range endpoints {
			for _, route := range endpoints[i].Routes {
				if route.State == v1alpha1.RouteRetiring {
					r.Retiring++
				} else if route.State == v1alpha1.RouteSilent && !routing.Spec.Stopped {
					r.Silent++
				}
			}
		}
	}
	if r.Class == "" || solvers.Find(r.Class) != nil {
		r.packed = kube.Pack(routing)
	}
	return r
}

func index(e *Entry) (keys []string) {
	if e.Value.Phase == v1alpha1.PhaseFailed {
		keys = append(keys, failedKey(e.Key.Namespace))
	}
	if e.Value.otherID != "" {
		keys = append(keys, e.Key.Namespace+"/"+e.Value.otherID)
	}
	if e.Value.DevWorkspace != "" {
		keys = append(keys, e.Key.Namespace+":"+e.Value.DevWorkspace)
	}
	return append(keys, e.Key.Namespace, string(e.Value.pods))
}

// failedKey is the index key of a namespace's Failed routings. No other key has a space after a namespace.
func failedKey(namespace string) string { return namespace + " Failed" }

// Pods identifies a namespace and a pod selector. It is a short digest, because the cache has one for each routing.
type Pods string

// PodsOf returns the same value for equal selectors in one namespace.
func PodsOf(namespace string, selector map[string]string) Pods {
	sum := sha256.Sum256([]byte(namespace + " " + labels.Set(selector).String()))
	// No other key of the index starts with a space.
	return Pods(" " + string(sum[:15]))
}

// maxSelecting bounds the passes that one change can cause. The injector allows as many routings for one pod.
const maxSelecting = 16

// Selecting returns the routings that have the same pod selector, or none if there are too many.
func (r Routings) Selecting(pods Pods) []*Entry {
	if found := r.Find(string(pods)); len(found) <= maxSelecting {
		return found
	}
	return nil
}

// Siblings returns the other routings that have the same pod selector as this one.
func (r Routings) Siblings(e *Entry) []*Entry {
	return slices.DeleteFunc(r.Selecting(e.Value.pods), func(other *Entry) bool { return other.Key == e.Key })
}

// SelectsSamePods reports whether two routings, either of which may be nil, have the same pod selector.
func SelectsSamePods(a, b *Entry) bool { return a != nil && b != nil && a.Value.pods == b.Value.pods }

// IsLarge reports whether a routing has so many endpoints that its Service and its status are slow to write.
func (r Routings) IsLarge(key client.ObjectKey) bool {
	e := r.Get(key)
	return e != nil && e.Value.large
}

// FailedIn returns the Failed routings of a namespace.
func (r Routings) FailedIn(namespace string) []*Entry { return r.Find(failedKey(namespace)) }

// In returns the routings of a namespace.
func (r Routings) In(namespace string) []*Entry { return r.Find(namespace) }

// HasAnyIn reports whether a namespace has a routing.
func (r Routings) HasAnyIn(namespace string) bool { return r.Has(namespace) }

// OfDevWorkspace returns the routings that were made for a DevWorkspace of this namespace and name.
func (r Routings) OfDevWorkspace(key client.ObjectKey) []*Entry {
	return r.Find(key.Namespace + ":" + key.Name)
}

// WithID returns the routings that may have a workspace id.
func (r Routings) WithID(namespace, id string) []*Entry {
	found := r.Find(namespace + "/" + id)
	if named := r.Get(client.ObjectKey{Namespace: namespace, Name: id}); named != nil {
		found = append(found, named)
	}
	return found
}

// Load returns a copy of the whole routing. A routing that is too large to cache is read from the API server.
func (r Routings) Load(ctx context.Context, e *Entry) (*v1alpha1.WorkspaceRouting, error) {
	routing := &v1alpha1.WorkspaceRouting{}
	err := r.client.Load(ctx, e.Key, e.Value.packed, routing)
	status.FillLegacyServices(&routing.Status)
	return routing, err
}
