package devworkspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// errStaleCache means that a pass has to wait for a cache to catch up. That is normal, so the pass is retried without a log line.
var errStaleCache = errors.New("the cache is behind")

func isRetriedQuietly(err error) bool { return errors.Is(err, errStaleCache) || kube.IsBenign(err) }

// pass is one reconcile of one source.
type pass struct {
	*Adapter
	entry  *entry
	source *dwr.DevWorkspaceRouting
	// routing is the WorkspaceRouting with the source's name, whoever owns it. It is nil if there is none.
	routing *v1alpha1.WorkspaceRouting
	// workspaceGeneration is that of the source's DevWorkspace, or 0 if that has not been read.
	workspaceGeneration int64
	writes              []kube.Write
}

func (p *pass) run(ctx context.Context) error {
	if err := p.load(ctx); err != nil {
		return err
	}
	if !p.entry.Value.hasOurClass {
		return p.deleteRouting(ctx)
	}
	next, permanent, err := p.converge(ctx)
	if isRetriedQuietly(err) {
		return err
	}
	if isStopped(p.source) && next.Phase != v1alpha1.PhaseStopped {
		next = withPhase(next, v1alpha1.PhaseStopped, "")
	}
	next, since := delayFailure(p.source.Status, next, permanent, p.failures.Get(p.entry.Key), time.Now())
	p.failures.Set(p.entry.Key, since)
	if equality.Semantic.DeepEqual(next, p.source.Status) {
		return err
	}
	if statusErr := kube.UpdateStatus(ctx, p.client, p.source, next); statusErr != nil {
		return cmp.Or(err, statusErr)
	}
	p.writes = append(p.writes, kube.WroteOver(p.source))
	return err
}

func (p *pass) load(ctx context.Context) (err error) {
	key := p.entry.Key
	metadata := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: p.entry.UID, ResourceVersion: p.entry.ResourceVersion}
	p.source = &dwr.DevWorkspaceRouting{ObjectMeta: metadata}
	if p.entry.Value.hasOurClass {
		if err := p.client.Load(ctx, key, p.entry.Value.packed, p.source); err != nil {
			return err
		}
	}
	// A source with a phase should have a routing. If the cache lacks it, an entry with only a key makes Load read it live.
	if known := p.routings.Get(key); known != nil || p.source.Status.Phase != "" {
		if p.routing, err = p.routings.Load(ctx, cmp.Or(known, &cached.Entry{Meta: kube.Meta{Key: key}})); err != nil {
			p.routing = nil
		}
	}
	return client.IgnoreNotFound(err)
}

func (p *pass) ownsRouting() bool {
	return p.routing != nil && (metav1.IsControlledBy(p.routing, p.source) || isOrphanOf(p.routing, p.source))
}

// converge writes the WorkspaceRouting. It returns the source's next status and, if that is Failed, whether the failure is
// permanent. The operator stops a workspace that is Failed, so delayFailure holds back any failure that is not permanent.
func (p *pass) converge(ctx context.Context) (_ dwr.Status, permanent bool, _ error) {
	previous := p.source.Status
	switch {
	case p.source.Annotations[annotationRestricted] == "true":
		return dwr.Status{Phase: v1alpha1.PhaseFailed, Message: "restricted-access workspaces are not supported: " +
			"the operator's webhooks bar other controllers from making their objects"}, true, p.deleteRouting(ctx)
	case p.entry.Value.unreadable != "":
		return withPhase(previous, v1alpha1.PhaseFailed, "cannot read the spec: "+p.entry.Value.unreadable), true, p.stopRouting(ctx)
	case p.routing != nil && !p.ownsRouting():
		return nameTaken(p.source, p.routing), false, nil
	}
	switch err := p.write(ctx); {
	case apierrors.IsInvalid(err) || kube.IsTooLarge(err):
		return withPhase(previous, v1alpha1.PhaseFailed, err.Error()), true, p.stopRouting(ctx)
	case err != nil:
		return withPhase(previous, v1alpha1.PhasePreparing, "cannot write its WorkspaceRouting: "+err.Error()), false, err
	}
	return mirror(previous, p.routing), isPermanentFailure(previous, p.routing), nil
}

func (p *pass) write(ctx context.Context) error {
	user := p.namespaceUsers.Get(client.ObjectKey{Name: p.source.Namespace})
	if user == nil {
		// The Namespace is not cached yet. It may name the workspace's owner, who would lose access if the spec were written now.
		return errStaleCache
	}
	annotations, err := p.annotations(ctx)
	if err != nil {
		if isStopped(p.source) {
			return cmp.Or(p.stopRouting(ctx), err)
		}
		return err
	}
	spec := specFor(p.source, annotations, user.Value)
	switch {
	case p.routing == nil:
		if p.source.Status.Phase != "" {
			// The previous routing may have been garbage-collected with the source, whose deletion is not in the cache yet.
			if err := p.checkSourceIsCurrent(ctx); err != nil {
				return err
			}
		}
		routing := &v1alpha1.WorkspaceRouting{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: p.source.Namespace, Name: p.source.Name,
			Labels:          map[string]string{v1alpha1.LabelWorkspaceID: spec.WorkspaceID},
			OwnerReferences: []metav1.OwnerReference{p.ownerReference()},
		}}
		p.setWorkspaceAnnotation(routing)
		recordGeneration(routing, p.workspaceGeneration, time.Now())
		return p.recordWrite(routing, p.client.Create(ctx, routing))
	case p.routing.Spec.RoutingClass != spec.RoutingClass || p.routing.Spec.WorkspaceID != spec.WorkspaceID:
		// These fields are immutable, so the routing is deleted and the next pass creates a new one.
		return cmp.Or(p.deleteRouting(ctx), errStaleCache)
	}
	return p.update(ctx, spec)
}

func (p *pass) ownerReference() metav1.OwnerReference {
	return *metav1.NewControllerRef(p.source, kinds.DevWorkspaceRouting.GroupVersionKind)
}

// update writes the spec to the existing routing, and adopts the routing if it is an orphan.
func (p *pass) update(ctx context.Context, spec v1alpha1.WorkspaceRoutingSpec) error {
	routing := *p.routing
	annotated := p.setWorkspaceAnnotation(&routing)
	annotated = recordGeneration(&routing, p.workspaceGeneration, time.Now()) || annotated
	if !metav1.IsControlledBy(&routing, p.source) {
		if err := p.checkSourceIsCurrent(ctx); err != nil {
			return err
		}
		routing.OwnerReferences = append(slices.Clone(routing.OwnerReferences), p.ownerReference())
	} else if !annotated && equality.Semantic.DeepEqual(routing.Spec, spec) {
		return nil
	}
	routing.Spec = spec
	return p.recordWrite(&routing, p.client.Update(ctx, &routing))
}

func (p *pass) recordWrite(routing *v1alpha1.WorkspaceRouting, err error) error {
	if err == nil {
		p.routing, p.writes = routing, append(p.writes, kube.Wrote(routing))
	}
	return err
}

// stopRouting stops a routing whose new spec cannot be worked out or stored, because that spec may have been meant to restrict
// access. Nothing is lost: the workspace is either stopped already, or Failed, which makes the operator stop it.
func (p *pass) stopRouting(ctx context.Context) error {
	if !p.ownsRouting() {
		return nil
	}
	spec := p.routing.Spec
	spec.Stopped = true
	return p.update(ctx, spec)
}

func (p *pass) deleteRouting(ctx context.Context) error {
	if !p.ownsRouting() {
		return nil
	}
	if err := p.checkSourceIsCurrent(ctx); err != nil {
		return err
	}
	err := p.client.Delete(ctx, p.routing, client.Preconditions{UID: new(p.routing.UID), ResourceVersion: new(p.routing.ResourceVersion)})
	if err == nil {
		p.writes = append(p.writes, kube.Deleted(p.routing))
	}
	return err
}

// checkSourceIsCurrent returns errStaleCache if the cached source differs from the live one.
func (p *pass) checkSourceIsCurrent(ctx context.Context) error {
	if current, err := p.client.IsCurrent(ctx, p.source); err != nil || !current {
		return cmp.Or(err, errStaleCache)
	}
	return nil
}
