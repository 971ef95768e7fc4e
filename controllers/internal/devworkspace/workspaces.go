package devworkspace

import (
	"context"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// newWorkspaces returns a store of DevWorkspaces that keeps only their generations and their annotations for our classes.
func newWorkspaces() *kube.Store[kube.Packed] {
	return kube.NewStore(kube.Source{Kind: kinds.DevWorkspace}, func(workspace *dwr.DevWorkspace, _ error) kube.Packed {
		maps.DeleteFunc(workspace.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, ourClass) })
		return kube.Pack(&dwr.DevWorkspace{ObjectMeta: metav1.ObjectMeta{Generation: workspace.Generation, Annotations: workspace.Annotations}})
	}, nil)
}

// workspaceOf returns the key of the DevWorkspace that controls a source, and whether there is one.
func workspaceOf(source *dwr.DevWorkspaceRouting) (client.ObjectKey, bool) {
	owner := metav1.GetControllerOfNoCopy(source)
	if owner == nil || owner.Kind != kinds.DevWorkspace.Kind {
		return client.ObjectKey{}, false
	}
	return client.ObjectKey{Namespace: source.Namespace, Name: owner.Name}, true
}

// annotationWorkspace has the DevWorkspace's name on a WorkspaceRouting, since a restore drops the source's owner reference.
const annotationWorkspace = "workspacerouting.io/devworkspace"

// workspaceName returns the name of the DevWorkspace that controls the source, or that did before a restore. It may be empty.
func (p *pass) workspaceName() string {
	if key, has := workspaceOf(p.source); has || !p.ownsRouting() {
		return key.Name
	}
	return p.routing.Annotations[annotationWorkspace]
}

// annotations returns the annotations that hold the workspace's settings. They are read from the DevWorkspace, because
// the operator never removes one from its copy on the source, and copies none if the class is the operator's default. The
// source's own are used only if it never had a DevWorkspace, or if an older install does not let us read DevWorkspaces.
// It also sets workspaceGeneration.
func (p *pass) annotations(ctx context.Context) (map[string]string, error) {
	key := client.ObjectKey{Namespace: p.source.Namespace, Name: p.workspaceName()}
	if key.Name == "" || p.mayReadWorkspaces.IsMissing() {
		return p.source.Annotations, nil
	}
	var packed kube.Packed
	if e := p.workspaces.Get(key); e != nil {
		packed = e.Value
	}
	workspace := &dwr.DevWorkspace{}
	err := p.client.Load(ctx, key, packed, workspace)
	p.workspaceGeneration = workspace.Generation
	return workspace.Annotations, client.IgnoreNotFound(err)
}

// setWorkspaceAnnotation sets annotationWorkspace on the routing, and reports whether that changed the routing.
func (p *pass) setWorkspaceAnnotation(routing *v1alpha1.WorkspaceRouting) bool {
	name := p.workspaceName()
	if routing.Annotations[annotationWorkspace] == name {
		return false
	}
	routing.Annotations = maps.Clone(routing.Annotations)
	metav1.SetMetaDataAnnotation(&routing.ObjectMeta, annotationWorkspace, name)
	return true
}
