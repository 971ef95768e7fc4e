package doctor

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// findRouting returns the routing that has a name or, if none has, the routing of the DevWorkspace that has it.
func (d *Doctor) findRouting(ctx context.Context, key client.ObjectKey) (*v1alpha1.WorkspaceRouting, error) {
	routing := &v1alpha1.WorkspaceRouting{}
	if err := d.Client.Get(ctx, key, routing); !apierrors.IsNotFound(err) {
		return routing, err
	}
	var all v1alpha1.WorkspaceRoutingList
	if err := d.Client.List(ctx, &all, client.InNamespace(key.Namespace)); err != nil {
		return nil, fmt.Errorf("there is no WorkspaceRouting %s in namespace %s, and looking for a DevWorkspace's failed: %w", key.Name, key.Namespace, err)
	}
	if routing = ofDevWorkspace(all.Items, key.Name); routing == nil {
		return nil, fmt.Errorf("there is no WorkspaceRouting %s in namespace %s, nor one for a DevWorkspace of that name; list them with: kubectl get wr", key.Name, key.Namespace)
	}
	return routing, nil
}

// ofDevWorkspace returns the newest routing that was made for a DevWorkspace of this name, or nil. An older one is left over
// from an earlier DevWorkspace.
func ofDevWorkspace(routings []v1alpha1.WorkspaceRouting, name string) (newest *v1alpha1.WorkspaceRouting) {
	for i := range routings {
		if r := &routings[i]; r.Annotations[dwr.AnnotationName] == name && (newest == nil || newest.CreationTimestamp.Before(&r.CreationTimestamp)) {
			newest = r
		}
	}
	return newest
}
