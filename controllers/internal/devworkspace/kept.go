package devworkspace

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// replacementWait is how long a routing keeps running while the operator replaces its source with one of the same class under
// another name. The operator needs well under a second, and a stop in between would close the workspace's ports on demand.
const replacementWait = 10 * time.Second

// runWithoutSource looks after a routing whose source the operator has deleted, as it does at a stop with cleanupOnStop and at
// a change of class. The routing is stopped, and still follows its DevWorkspace. It returns when the next pass is due, or zero.
func (p *pass) runWithoutSource(ctx context.Context) (due time.Time, err error) {
	known := p.routings.Get(p.key)
	if known == nil || known.Deleting || known.Value.DevWorkspace == "" {
		p.replacements.Delete(p.key)
		return due, nil
	}
	if p.routing, err = p.routings.Load(ctx, known); err != nil {
		return due, client.IgnoreNotFound(err)
	}
	p.readWorkspace(ctx, known.Value.DevWorkspace, fromCache)
	if !p.routing.Spec.Stopped || namesForeignClass(p.workspace) {
		// A stop closes ports and a deletion loses shares, so neither is decided from a cache that may be behind.
		p.readWorkspace(ctx, known.Value.DevWorkspace, fromAPIServer)
	}
	if p.workspace != nil && !belongsTo(p.routing, nil, p.workspace) {
		p.workspace = nil
	}
	switch {
	case p.workspace == nil && keptBy(p.routing) == nil:
		// Either the garbage collector deletes this routing, or it has been restored and waits for its source.
		return due, p.workspaceErr
	case p.workspace == nil:
		return due, cmp.Or(p.stopRouting(ctx), p.workspaceErr)
	case namesForeignClass(p.workspace):
		return due, p.deleteRouting(ctx)
	}
	newName := p.classInForce.newName(p.routing, p.workspace)
	since, keepsRunning := awaitReplacement(p.routing, p.workspace, newName != "", p.replacements.Get(p.key), p.began)
	p.replacements.Set(p.key, since)
	if keepsRunning {
		due = since.Add(replacementWait)
	}
	return due, p.followWorkspace(ctx, cmp.Or(newName, latestClass(p.routing)), !keepsRunning)
}

// awaitReplacement decides whether a routing with no source keeps running. It takes and returns the time at which the wait
// began, which is zero while there is no reason to wait.
func awaitReplacement(routing *v1alpha1.WorkspaceRouting, workspace *dwr.DevWorkspace, classIsRenamed bool, since, now time.Time) (_ time.Time, keepsRunning bool) {
	if !classIsRenamed || routing.Spec.Stopped || !workspace.Spec.Started || workspace.DeletionTimestamp != nil {
		return time.Time{}, false
	}
	since = cmp.Or(since, now)
	return since, now.Sub(since) < replacementWait
}

// followWorkspace writes the DevWorkspace's settings for a class to the routing.
func (p *pass) followWorkspace(ctx context.Context, class string, stopped bool) error {
	user, err := p.namespaceUser()
	if err != nil {
		return cmp.Or(p.stopRouting(ctx), err)
	}
	spec := readSettings(p.workspace.Annotations, class, earlierClasses(p.routing, class)).apply(p.routing.Spec, user)
	spec.Stopped = stopped
	if err = p.update(ctx, spec); apierrors.IsInvalid(err) || kube.IsTooLarge(err) {
		// There is no source to report this on. The next start reports it, and fails.
		return p.stopRouting(ctx)
	}
	return err
}
