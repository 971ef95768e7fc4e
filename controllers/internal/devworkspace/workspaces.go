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

// newWorkspaces keeps, of each DevWorkspace, the annotations that are meant for us.
func newWorkspaces() *kube.Store[kube.Packed] {
	return kube.NewStore(kube.Source{Kind: kinds.DevWorkspace}, func(workspace *dwr.DevWorkspace, _ error) kube.Packed {
		maps.DeleteFunc(workspace.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, ourClass) })
		return kube.Pack(&dwr.DevWorkspace{ObjectMeta: metav1.ObjectMeta{Annotations: workspace.Annotations}})
	}, nil)
}

// workspaceOf returns the DevWorkspace that controls a routing, if one does.
func workspaceOf(source *dwr.DevWorkspaceRouting) (client.ObjectKey, bool) {
	owner := metav1.GetControllerOfNoCopy(source)
	if owner == nil || owner.Kind != kinds.DevWorkspace.Kind {
		return client.ObjectKey{}, false
	}
	return client.ObjectKey{Namespace: source.Namespace, Name: owner.Name}, true
}

// annotationWorkspace names the DevWorkspace on a WorkspaceRouting, because a restore takes the source's owner reference away.
const annotationWorkspace = "workspacerouting.io/devworkspace"

// workspace returns the name of the DevWorkspace that the source has or had, or nothing.
func (p *pass) workspace() string {
	if key, has := workspaceOf(p.source); has || !p.ownsRouting() {
		return key.Name
	}
	return p.routing.Annotations[annotationWorkspace]
}

// annotations returns those with the workspace's settings. The operator copies them to its routing, but never
// takes one away, and copies none if the class is its default. So only a routing that never had a DevWorkspace has its own.
func (p *pass) annotations(ctx context.Context) (map[string]string, error) {
	key := client.ObjectKey{Namespace: p.source.Namespace, Name: p.workspace()}
	if key.Name == "" || p.readWorkspaces.IsMissing() {
		return p.source.Annotations, nil
	}
	var packed kube.Packed
	if e := p.workspaces.Get(key); e != nil {
		packed = e.Value
	}
	workspace := &dwr.DevWorkspace{}
	err := p.client.Load(ctx, key, packed, workspace)
	return workspace.Annotations, client.IgnoreNotFound(err)
}

// noteWorkspace reports whether it has changed the routing.
func (p *pass) noteWorkspace(routing *v1alpha1.WorkspaceRouting) bool {
	name := p.workspace()
	if routing.Annotations[annotationWorkspace] == name {
		return false
	}
	routing.Annotations = maps.Clone(routing.Annotations)
	metav1.SetMetaDataAnnotation(&routing.ObjectMeta, annotationWorkspace, name)
	return true
}
