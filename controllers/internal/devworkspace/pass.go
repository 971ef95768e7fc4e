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

// errBehind means that a cache is behind, which is ordinary.
var errBehind = errors.New("the cache is behind")

func isRoutine(err error) bool { return errors.Is(err, errBehind) || kube.IsBenign(err) }

// pass is one look at one DevWorkspaceRouting.
type pass struct {
	*Adapter
	entry  *entry
	source *dwr.DevWorkspaceRouting
	// routing has the source's name. It is nil if there is none.
	routing *v1alpha1.WorkspaceRouting
	writes  []kube.Write
}

func (p *pass) run(ctx context.Context) error {
	if err := p.load(ctx); err != nil {
		return err
	}
	if !p.entry.Value.ours {
		return p.remove(ctx)
	}
	next, certain, err := p.converge(ctx)
	if isRoutine(err) {
		return err
	}
	if isStopped(p.source) && next.Phase != v1alpha1.PhaseStopped {
		next = withPhase(next, v1alpha1.PhaseStopped, "")
	}
	next, since := holdBack(p.source.Status, next, certain, p.doubts.get(p.entry.Key), time.Now())
	p.doubts.set(p.entry.Key, since)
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
	p.source = &dwr.DevWorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: p.entry.UID, ResourceVersion: p.entry.Version}}
	if p.entry.Value.ours {
		if err := p.client.Load(ctx, key, p.entry.Value.packed, p.source); err != nil {
			return err
		}
	}
	// If we have been here before, the cache may be hiding it.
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

// converge writes the WorkspaceRouting, and returns the status to show, and whether a Failed in it is certain.
// The operator stops a running workspace on Failed, so a fault that may pass is Preparing.
func (p *pass) converge(ctx context.Context) (_ dwr.Status, certain bool, _ error) {
	was := p.source.Status
	switch {
	case p.source.Annotations[annotationRestricted] == "true":
		return dwr.Status{Phase: v1alpha1.PhaseFailed, Message: "restricted-access workspaces are not supported: " +
			"the operator's webhooks bar other controllers from making their objects"}, true, p.remove(ctx)
	case p.entry.Value.unreadable != "":
		return withPhase(was, v1alpha1.PhaseFailed, "cannot read the spec: "+p.entry.Value.unreadable), true, p.close(ctx)
	case p.routing != nil && !p.ownsRouting():
		return nameTaken(p.source, p.routing), false, nil
	}
	switch err := p.write(ctx); {
	case apierrors.IsInvalid(err) || kube.IsTooLarge(err):
		return withPhase(was, v1alpha1.PhaseFailed, err.Error()), true, p.close(ctx)
	case err != nil:
		return withPhase(was, v1alpha1.PhasePreparing, "cannot write its WorkspaceRouting: "+err.Error()), false, err
	}
	return mirror(was, p.routing), isCertain(was, p.routing), nil
}

func (p *pass) write(ctx context.Context) error {
	owner := p.owners.Get(client.ObjectKey{Name: p.source.Namespace})
	if owner == nil {
		// Without it we might take the owner away.
		return errBehind
	}
	annotations, err := p.annotations(ctx)
	if err != nil {
		if isStopped(p.source) {
			return cmp.Or(p.close(ctx), err)
		}
		return err
	}
	spec := specFor(p.source, annotations, owner.Value)
	switch {
	case p.routing == nil:
		if p.source.Status.Phase != "" {
			// The last one may have gone with the source, whose deletion the cache has yet to show.
			if err := p.confirm(ctx); err != nil {
				return err
			}
		}
		routing := &v1alpha1.WorkspaceRouting{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: p.source.Namespace, Name: p.source.Name,
			Labels:          map[string]string{v1alpha1.LabelWorkspaceID: spec.WorkspaceID},
			OwnerReferences: []metav1.OwnerReference{p.reference()},
		}}
		p.noteWorkspace(routing)
		return p.wrote(routing, p.client.Create(ctx, routing))
	case p.routing.Spec.RoutingClass != spec.RoutingClass || p.routing.Spec.WorkspaceID != spec.WorkspaceID:
		// These are immutable, so the next pass makes a new routing.
		return cmp.Or(p.remove(ctx), errBehind)
	}
	return p.update(ctx, spec)
}

func (p *pass) reference() metav1.OwnerReference {
	return *metav1.NewControllerRef(p.source, kinds.DevWorkspaceRouting.GroupVersionKind)
}

// update also takes an orphan back.
func (p *pass) update(ctx context.Context, spec v1alpha1.WorkspaceRoutingSpec) error {
	routing := *p.routing
	noted := p.noteWorkspace(&routing)
	if !metav1.IsControlledBy(&routing, p.source) {
		if err := p.confirm(ctx); err != nil {
			return err
		}
		routing.OwnerReferences = append(slices.Clone(routing.OwnerReferences), p.reference())
	} else if !noted && equality.Semantic.DeepEqual(routing.Spec, spec) {
		return nil
	}
	routing.Spec = spec
	return p.wrote(&routing, p.client.Update(ctx, &routing))
}

func (p *pass) wrote(routing *v1alpha1.WorkspaceRouting, err error) error {
	if err == nil {
		p.routing, p.writes = routing, append(p.writes, kube.Wrote(routing))
	}
	return err
}

// close stops a routing whose new spec cannot be stored, because that spec may be closing something.
// The operator stops the workspace anyway, once it is Failed.
func (p *pass) close(ctx context.Context) error {
	if !p.ownsRouting() {
		return nil
	}
	spec := p.routing.Spec
	spec.Stopped = true
	return p.update(ctx, spec)
}

func (p *pass) remove(ctx context.Context) error {
	if !p.ownsRouting() {
		return nil
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	err := p.client.Delete(ctx, p.routing, client.Preconditions{UID: new(p.routing.UID), ResourceVersion: new(p.routing.ResourceVersion)})
	if err == nil {
		p.writes = append(p.writes, kube.Deleted(p.routing))
	}
	return err
}

// confirm checks that the source in the cache is the live one.
func (p *pass) confirm(ctx context.Context) error {
	if current, err := p.client.IsCurrent(ctx, p.source); err != nil || !current {
		return cmp.Or(err, errBehind)
	}
	return nil
}
