package devworkspace

import (
	"context"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// newWorkspaces returns a store of DevWorkspaces, indexed by namespace. It keeps only what a pass reads, so that other changes cause no pass.
func newWorkspaces() *kube.Store[kube.Packed] {
	keep := func(workspace *dwr.DevWorkspace, _ error) kube.Packed {
		maps.DeleteFunc(workspace.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, dwr.Class) })
		workspace.ObjectMeta = metav1.ObjectMeta{
			Name: workspace.Name, UID: workspace.UID, Generation: workspace.Generation,
			DeletionTimestamp: workspace.DeletionTimestamp, Annotations: workspace.Annotations,
		}
		workspace.Status.Message = status.Truncate(workspace.Status.Message, maxMessage)
		return kube.Pack(workspace)
	}
	return kube.NewStore(kube.Source{Kind: kinds.DevWorkspace}, keep, func(e *kube.Entry[kube.Packed]) []string { return []string{e.Key.Namespace} })
}

// freshness says where a DevWorkspace is read from.
type freshness int

const (
	// fromCache still asks the API server for a DevWorkspace that the cache lacks.
	fromCache freshness = iota
	fromAPIServer
)

// readWorkspace sets p.workspace and p.workspaceErr.
func (p *pass) readWorkspace(ctx context.Context, name string, from freshness) {
	p.workspace, p.workspaceErr = nil, nil
	if name == "" || p.mayReadWorkspaces.IsMissing() {
		return
	}
	key := client.ObjectKey{Namespace: p.key.Namespace, Name: name}
	var packed kube.Packed
	if e := p.workspaces.Get(key); e != nil && from == fromCache {
		packed = e.Value
	}
	workspace := &dwr.DevWorkspace{}
	if err := p.client.Load(ctx, key, packed, workspace); err != nil {
		p.workspaceErr = client.IgnoreNotFound(err)
		return
	}
	p.workspace = workspace
}
