package devworkspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// errStaleCache means that a pass has to wait for a cache to catch up. That is normal, so the pass is retried without a log line.
var errStaleCache = errors.New("the cache is behind")

// errMetadataOnly marks the failure of a write that changes neither a routing's spec nor its controller. The routing serves as
// it should, so that failure is kept from the operator, which would stop the workspace for it.
var errMetadataOnly = errors.New("cannot update the routing's metadata")

func isRetriedQuietly(err error) bool { return errors.Is(err, errStaleCache) || kube.IsBenign(err) }

// pass is one reconcile of the source and the routing of one name.
type pass struct {
	*Adapter
	key   client.ObjectKey
	began time.Time
	// source is nil if there is none, or if it is being deleted.
	source *dwr.DevWorkspaceRouting
	// routing is nil if there is none. It may belong to someone else.
	routing *v1alpha1.WorkspaceRouting
	// workspace is nil if there is no DevWorkspace to read, or if reading it has failed with workspaceErr.
	workspace    *dwr.DevWorkspace
	workspaceErr error
	// note is about the annotations that do not count as they are written.
	note   string
	writes []kube.Write
}

func (p *pass) run(ctx context.Context, source *entry) error {
	if err := p.load(ctx, source); err != nil {
		return err
	}
	if !source.Value.hasOurClass {
		if p.ownsRouting() || p.routing != nil && keptBy(p.routing) != nil {
			return p.deleteRouting(ctx)
		}
		return nil
	}
	p.readWorkspace(ctx, p.workspaceName(), fromCache)
	next, permanent, err := p.converge(ctx, source.Value.unreadable)
	if isRetriedQuietly(err) {
		return err
	}
	if isStopped(p.source) && next.Phase != v1alpha1.PhaseStopped {
		next = withPhase(next, v1alpha1.PhaseStopped, "")
	}
	next.Message = render.JoinNotes(next.Message, p.note)
	next, since := delayFailure(p.source.Status, next, permanent, p.failures.Get(p.key), time.Now())
	p.failures.Set(p.key, since)
	if equality.Semantic.DeepEqual(next, p.source.Status) {
		return err
	}
	if statusErr := kube.UpdateStatus(ctx, p.client, p.source, next); statusErr != nil {
		return cmp.Or(err, statusErr)
	}
	p.writes = append(p.writes, kube.WroteOver(p.source))
	return err
}

func (p *pass) load(ctx context.Context, source *entry) (err error) {
	metadata := metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name, UID: source.UID, ResourceVersion: source.ResourceVersion}
	p.source = &dwr.DevWorkspaceRouting{ObjectMeta: metadata}
	if source.Value.hasOurClass {
		if err := p.client.Load(ctx, p.key, source.Value.packed, p.source); err != nil {
			return err
		}
	}
	// A source with a phase should have a routing. If the cache lacks it, an entry with only a key makes Load read it live.
	if known := p.routings.Get(p.key); known != nil || p.source.Status.Phase != "" {
		if p.routing, err = p.routings.Load(ctx, cmp.Or(known, &cached.Entry{Meta: kube.Meta{Key: p.key}})); err != nil {
			p.routing = nil
		}
	}
	return client.IgnoreNotFound(err)
}

func (p *pass) ownsRouting() bool {
	return p.routing != nil && (metav1.IsControlledBy(p.routing, p.source) || mayAdopt(p.source, p.routing))
}

// workspaceName returns the name of the DevWorkspace that controls the source, or that did before a restore. It may be empty.
func (p *pass) workspaceName() string {
	if owner := workspaceOf(p.source); owner != nil {
		return owner.Name
	}
	if p.ownsRouting() {
		return p.routing.Annotations[dwr.AnnotationName]
	}
	return ""
}

// converge writes the WorkspaceRouting. It returns the source's next status and, if that is Failed, whether the failure is
// permanent. The operator stops a workspace that is Failed, so delayFailure holds back any failure that is not permanent.
func (p *pass) converge(ctx context.Context, unreadable string) (_ dwr.Status, permanent bool, _ error) {
	previous := p.source.Status
	switch {
	case p.source.Annotations[annotationRestricted] == "true":
		var err error
		if p.ownsRouting() {
			err = p.deleteRouting(ctx)
		}
		return dwr.Status{Phase: v1alpha1.PhaseFailed, Message: "restricted-access workspaces are not supported: " +
			"the operator's webhooks bar other controllers from making their objects"}, true, err
	case unreadable != "":
		return withPhase(previous, v1alpha1.PhaseFailed, "cannot read the spec: "+unreadable), true, p.stopRouting(ctx)
	case p.routing != nil && !p.ownsRouting():
		return nameTaken(p.source, p.routing), false, nil
	}
	switch err := p.write(ctx); {
	case errors.Is(err, errMetadataOnly):
		return mirror(previous, p.routing), isPermanentFailure(previous, p.routing), err
	case apierrors.IsInvalid(err) || kube.IsTooLarge(err):
		return withPhase(previous, v1alpha1.PhaseFailed, err.Error()), true, p.stopRouting(ctx)
	case err != nil:
		return withPhase(previous, v1alpha1.PhasePreparing, "cannot write its WorkspaceRouting: "+err.Error()), false, err
	}
	return mirror(previous, p.routing), isPermanentFailure(previous, p.routing), nil
}

func (p *pass) write(ctx context.Context) error {
	user, err := p.namespaceUser()
	if err = cmp.Or(err, p.workspaceErr); err != nil {
		if isStopped(p.source) {
			return cmp.Or(p.stopRouting(ctx), err)
		}
		return err
	}
	spec, class := specFor(p.source), p.source.Spec.RoutingClass
	var earlier []string
	switch isSameID := p.routing != nil && p.routing.Spec.WorkspaceID == spec.WorkspaceID; {
	case p.routing == nil:
	// At another identity provider, the names of class openshift-oauth may belong to other people.
	case isSameID && p.classInForce.movesToOIDC(p.routing, class) && p.config().OIDC.Provider == config.ProviderOpenShift:
		spec.RoutingClass, earlier = naming.OIDCClass, classesAfterMove(p.routing, class)
	case !isSameID || !p.classInForce.serves(p.routing, class):
		// The id and the class are otherwise immutable, so the routing is deleted and the next pass creates a new one.
		return cmp.Or(p.deleteRouting(ctx), errStaleCache)
	default:
		spec.RoutingClass = p.routing.Spec.RoutingClass
		if !spec.Stopped {
			// The operator is about to replace the source if its class is outdated. It leaves a stopped one until the next start.
			class = cmp.Or(p.classInForce.newName(p.routing, p.workspace), class)
		}
		earlier = earlierClasses(p.routing, class)
	}
	found := readSettings(p.annotations(), class, earlier)
	spec, p.note = found.apply(spec, user), found.note()
	if p.routing == nil {
		return p.create(ctx, spec)
	}
	return p.update(ctx, spec)
}

// namespaceUser returns the default owner, who may be empty.
func (p *pass) namespaceUser() (string, error) {
	user := p.namespaceUsers.Get(client.ObjectKey{Name: p.key.Namespace})
	if user == nil {
		// The Namespace is not cached yet. It may name the workspace's owner, who would lose access if the spec were written now.
		return "", errStaleCache
	}
	return user.Value, nil
}

// annotations returns the annotations that hold the workspace's settings. They are read from the DevWorkspace, because
// the operator never removes one from its copy on the source, and copies none if the class is the operator's default. The
// source's own are used only if it never had a DevWorkspace, or if an older install does not let us read DevWorkspaces.
func (p *pass) annotations() map[string]string {
	switch {
	case p.workspace != nil:
		return p.workspace.Annotations
	case p.workspaceName() == "" || p.mayReadWorkspaces.IsMissing():
		return p.source.Annotations
	}
	return nil
}

func (p *pass) create(ctx context.Context, spec v1alpha1.WorkspaceRoutingSpec) error {
	if p.source.Status.Phase != "" {
		// The previous routing may have been garbage-collected with the source, whose deletion is not in the cache yet.
		if err := p.checkSourceIsCurrent(ctx); err != nil {
			return err
		}
	}
	routing := &v1alpha1.WorkspaceRouting{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.key.Namespace, Name: p.key.Name, Labels: map[string]string{v1alpha1.LabelWorkspaceID: spec.WorkspaceID},
	}}
	p.setMetadata(routing)
	return p.recordWrite(routing, p.client.Create(ctx, routing))
}

// update writes the spec and the metadata to the existing routing, if they differ. That also adopts the routing.
func (p *pass) update(ctx context.Context, spec v1alpha1.WorkspaceRoutingSpec) error {
	routing := *p.routing
	routing.ObjectMeta, routing.Spec = *p.routing.ObjectMeta.DeepCopy(), spec
	hasSpec := equality.Semantic.DeepEqual(p.routing.Spec, spec)
	if changed := p.setMetadata(&routing); !changed && hasSpec {
		return nil
	}
	isControlled := p.source != nil && metav1.IsControlledBy(p.routing, p.source)
	if !isControlled {
		if err := p.checkSourceIsCurrent(ctx); err != nil {
			return err
		}
	}
	err := p.recordWrite(&routing, p.client.Update(ctx, &routing))
	if err != nil && hasSpec && isControlled {
		return fmt.Errorf("%w: %w", errMetadataOnly, err)
	}
	return err
}

// setMetadata sets the routing's owner references and annotations, and reports whether the routing has to be written for them.
func (p *pass) setMetadata(routing *v1alpha1.WorkspaceRouting) (needsWrite bool) {
	before := routing.ObjectMeta.DeepCopy()
	routing.OwnerReferences = ownersFor(routing, p.source, p.workspace, p.mayWrite(p.key.Namespace))
	if p.source != nil {
		setAnnotation(routing, dwr.AnnotationName, p.workspaceName())
		if p.routing != nil && p.routing.Spec.RoutingClass != routing.Spec.RoutingClass {
			setAnnotation(routing, annotationEarlierClasses, strings.Join(classesAfterMove(p.routing, p.source.Spec.RoutingClass), ","))
		}
		p.classInForce.record(routing, p.source.Spec.RoutingClass)
	}
	if p.workspaceErr == nil {
		recordPhase(routing, p.workspace)
	}
	needsWrite = !equality.Semantic.DeepEqual(before, &routing.ObjectMeta)
	return p.workspace != nil && recordGeneration(routing, p.workspace.Generation, time.Now()) || needsWrite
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
	if p.source != nil && !p.ownsRouting() {
		return nil
	}
	spec := p.routing.Spec
	spec.Stopped = true
	return p.update(ctx, spec)
}

func (p *pass) deleteRouting(ctx context.Context) error {
	if err := p.checkSourceIsCurrent(ctx); err != nil {
		return err
	}
	err := p.client.Delete(ctx, p.routing, client.Preconditions{UID: new(p.routing.UID), ResourceVersion: new(p.routing.ResourceVersion)})
	if err == nil {
		p.writes = append(p.writes, kube.Deleted(p.routing))
	}
	return err
}

// checkSourceIsCurrent returns errStaleCache if the cached source differs from the live one, or if the cache lacks a source that exists.
func (p *pass) checkSourceIsCurrent(ctx context.Context) error {
	if p.source == nil {
		live, err := p.client.Metadata(ctx, kinds.DevWorkspaceRouting, p.key)
		if err == nil && live.DeletionTimestamp == nil {
			return errStaleCache
		}
		return client.IgnoreNotFound(err)
	}
	if current, err := p.client.IsCurrent(ctx, p.source); err != nil || !current {
		return cmp.Or(err, errStaleCache)
	}
	return nil
}
