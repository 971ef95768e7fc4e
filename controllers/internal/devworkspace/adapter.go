// Package devworkspace serves the DevWorkspace Operator's routings: it keeps a WorkspaceRouting
// for each one of our classes, and mirrors the status back.
package devworkspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// errBehind means that a cache is behind, which is ordinary.
var errBehind = errors.New("the cache is behind")

type adapter struct {
	client     *kube.Client
	sources    *kube.Store[*dwr.DevWorkspaceRouting]
	routings   *kube.Store[*v1alpha1.WorkspaceRouting]
	namespaces *kube.Store[*corev1.Namespace]
}

// Start begins to cache the operator's routings, and adds the adapter to the manager.
func Start(ctx context.Context, mgr manager.Manager, c *kube.Client, routings *kube.Store[*v1alpha1.WorkspaceRouting]) error {
	a := &adapter{
		client: c, routings: routings,
		sources: kube.NewStore(kube.StoreOptions[*dwr.DevWorkspaceRouting]{
			Kind:  kinds.DevWorkspaceRouting,
			Index: func(source *dwr.DevWorkspaceRouting) []string { return []string{source.Namespace} },
			Shrink: func(source *dwr.DevWorkspaceRouting) {
				if _, ours := classOf(source); !ours {
					source.Annotations, source.Spec.Endpoints, source.Status = nil, nil, dwr.Status{}
				}
			},
		}),
		namespaces: kube.NewStore(kube.StoreOptions[*corev1.Namespace]{Kind: kinds.Namespace, Shrink: func(namespace *corev1.Namespace) {
			namespace.Annotations, namespace.Labels = map[string]string{cheUsername: namespaceOwner(namespace)}, nil
		}}),
	}
	queue := &kube.Queue{}
	enqueue := func(sources []*dwr.DevWorkspaceRouting) {
		for _, source := range sources {
			queue.Add(client.ObjectKeyFromObject(source), kube.Background)
		}
	}
	// Every change counts, because stopping touches only an annotation.
	a.sources.OnChange(func(_, source *dwr.DevWorkspaceRouting) {
		if source != nil {
			queue.Add(client.ObjectKeyFromObject(source), kube.Urgent)
		}
	})
	routings.OnChange(func(old, current *v1alpha1.WorkspaceRouting) {
		key, priority := client.ObjectKeyFromObject(cmp.Or(current, old)), kube.FollowUp
		if source := a.sources.Get(key); source != nil {
			if source.Status.Phase != v1alpha1.PhaseReady {
				priority = kube.Finishing
			}
			queue.Add(key, priority)
		}
	})
	a.namespaces.OnChange(func(old, current *corev1.Namespace) {
		if current != nil && namespaceOwner(old) != namespaceOwner(current) {
			enqueue(a.sources.Find(current.Name))
		}
	})
	a.sources.Start(ctx, c)
	a.namespaces.Start(ctx, c)
	return queue.Register(mgr, "devworkspacerouting", controller.Options{Reconciler: a, MaxConcurrentReconciles: 8}, func() { enqueue(a.sources.List()) })
}

func (a *adapter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	source := a.sources.Get(request.NamespacedName)
	if source == nil || source.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	status, err := a.converge(ctx, source)
	if _, ours := classOf(source); ours && !isOrdinary(err) {
		if isStopped(source) && status.Phase != v1alpha1.PhaseStopped {
			status = withPhase(status, v1alpha1.PhaseStopped, "")
		}
		if !equality.Semantic.DeepEqual(status, source.Status) {
			updated := source.DeepCopy()
			updated.Status = *status.DeepCopy()
			err = cmp.Or(err, a.client.UpdateStatus(ctx, updated))
		}
	}
	if isOrdinary(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, err
}

func isOrdinary(err error) bool {
	return errors.Is(err, errBehind) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// converge writes the WorkspaceRouting, and returns the status to show. The operator stops a
// running workspace on Failed, so a fault that may pass is Preparing.
func (a *adapter) converge(ctx context.Context, source *dwr.DevWorkspaceRouting) (dwr.Status, error) {
	routing := a.routings.Get(client.ObjectKeyFromObject(source))
	owned := routing != nil && metav1.IsControlledBy(routing, source)
	if _, ours := classOf(source); !ours || source.Annotations[annotationRestricted] == "true" {
		status := dwr.Status{Phase: v1alpha1.PhaseFailed, Message: "restricted-access workspaces are not supported: " +
			"the operator's webhooks bar other controllers from making their objects"}
		if owned {
			return status, a.remove(ctx, source, routing)
		}
		return status, nil
	}

	routing, err := a.write(ctx, source, routing)
	switch {
	case apierrors.IsInvalid(err):
		return withPhase(source.Status, v1alpha1.PhaseFailed, err.Error()), nil
	case err != nil && routing == nil && source.Status.Phase == v1alpha1.PhaseReady:
		// We could not even look, so nothing says that it is any less ready.
		return source.Status, err
	case err != nil:
		return withPhase(source.Status, v1alpha1.PhasePreparing, "cannot write its WorkspaceRouting: "+err.Error()), err
	case metav1.IsControlledBy(routing, source):
		return mirror(source.Status, routing), nil
	case routing.DeletionTimestamp != nil || controlledByNamesake(routing, source):
		return withPhase(source.Status, v1alpha1.PhasePreparing, "waiting for an earlier WorkspaceRouting of this name to go"), nil
	default:
		return withPhase(source.Status, v1alpha1.PhaseFailed, fmt.Sprintf("WorkspaceRouting %s exists and belongs to someone else", routing.Name)), nil
	}
}

func controlledByNamesake(routing *v1alpha1.WorkspaceRouting, source *dwr.DevWorkspaceRouting) bool {
	owner := metav1.GetControllerOfNoCopy(routing)
	return owner != nil && owner.Kind == kinds.DevWorkspaceRouting.Kind && owner.Name == source.Name
}

// write returns the routing that has the source's name, brought up to date if it is ours.
// With an error, it returns nil only if it could not read the routing.
func (a *adapter) write(ctx context.Context, source *dwr.DevWorkspaceRouting, routing *v1alpha1.WorkspaceRouting) (*v1alpha1.WorkspaceRouting, error) {
	if routing == nil && source.Status.Phase != "" {
		// We have been here before, so the cache may be hiding it.
		live := &v1alpha1.WorkspaceRouting{}
		if err := a.client.Get(ctx, client.ObjectKeyFromObject(source), live); err == nil {
			routing = live
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	namespace := a.namespaces.Get(client.ObjectKey{Name: source.Namespace})
	if namespace == nil {
		// Without it we might take the owner away.
		return routing, errBehind
	}
	spec := specFor(source, namespace)

	switch {
	case routing == nil:
		routing = &v1alpha1.WorkspaceRouting{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: source.Namespace, Name: source.Name,
			Labels:          map[string]string{v1alpha1.LabelWorkspaceID: spec.WorkspaceID},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(source, kinds.DevWorkspaceRouting.GroupVersionKind)},
		}}
		return routing, a.client.Create(ctx, routing)
	case !metav1.IsControlledBy(routing, source) || equality.Semantic.DeepEqual(routing.Spec, spec):
		return routing, nil
	case routing.Spec.RoutingClass != spec.RoutingClass || routing.Spec.WorkspaceID != spec.WorkspaceID:
		// These are immutable, so the next pass makes a new routing.
		return routing, cmp.Or(a.remove(ctx, source, routing), errBehind)
	default:
		routing = routing.DeepCopy()
		routing.Spec = spec
		return routing, a.client.Update(ctx, routing)
	}
}

// remove deletes a routing, once a live read has confirmed the source that says so.
func (a *adapter) remove(ctx context.Context, source *dwr.DevWorkspaceRouting, routing *v1alpha1.WorkspaceRouting) error {
	var live dwr.DevWorkspaceRouting
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(source), &live); err != nil {
		return err
	}
	if live.ResourceVersion != source.ResourceVersion {
		return errBehind
	}
	return a.client.Delete(ctx, routing, client.Preconditions{UID: new(routing.UID), ResourceVersion: new(routing.ResourceVersion)})
}
