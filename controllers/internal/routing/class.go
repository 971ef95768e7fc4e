package routing

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// recordClass leaves the rendering's routing with the metadata that it has afterwards.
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
