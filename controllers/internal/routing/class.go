package routing

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// resolveClass returns the solver of a routing's class, or nil if the class is another controller's.
// A routing that was restored without a record of its class keeps its login, which its orphaned Secret reveals.
func (r *Controller) resolveClass(ctx context.Context, routing *v1alpha1.WorkspaceRouting, cfg *config.Config, snapshot child.Seen) (solver.Solver, error) {
	recorded := r.solvers.Find(r.solvers.ClassOf(routing, cfg))
	if recorded == nil || !r.solvers.MayHaveLostLogin(routing, cfg) {
		return recorded, nil
	}
	orphans, err := r.children.ReadUnknownSecrets(ctx, routing.Namespace, snapshot)
	if withLogin := r.solvers.LoginClassOf(routing, cfg, orphans); withLogin != nil {
		return withLogin, nil
	}
	return recorded, err
}

// recordClass annotates a routing that got a class with a login by default, so that a backup records the class.
// It updates the rendering's copy of the routing, whose new resource version the status write needs.
func (r *Controller) recordClass(ctx context.Context, rendering *render.Rendering) error {
	if !rendering.NeedsClassRecord() || !r.annotate.IsGranted() {
		return nil
	}
	routing := rendering.Routing
	annotated := routing.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, render.AnnotationDefaultClass, rendering.Class)
	if err := r.client.Patch(ctx, annotated, client.MergeFromWithOptions(routing, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("record the routing's class: %w", err)
	}
	routing.Annotations, routing.ResourceVersion = annotated.Annotations, annotated.ResourceVersion
	return nil
}
