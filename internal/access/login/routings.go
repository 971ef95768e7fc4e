package login

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// directory is how the server knows of workspaces.
type directory interface {
	// has reports whether people may be returned to an origin. It makes no request.
	has(origin string) bool
	// load returns the workspace at an origin, or nil.
	load(ctx context.Context, origin string) (*workspace, error)
	// originOf returns one origin of the workspace with a namespace and name, or nothing.
	originOf(name string) string
	// isCurrent reports whether a change would have reached us.
	isCurrent() bool
}

// routings is the directory of a cluster.
type routings struct {
	*kube.Store[kept]
	client *kube.Client
}

// kept is empty for a routing at which nobody can log in.
type kept struct {
	origins []string
	ready   bool
	packed  kube.Packed
}

func newRoutings(c *kube.Client) routings {
	keep := func(routing *v1alpha1.WorkspaceRouting, err error) kept {
		if origins := workspaceOf(routing).Origins; err == nil && len(origins) > 0 {
			return kept{origins, routing.Status.Phase == v1alpha1.PhaseReady, kube.Pack(routing)}
		}
		return kept{}
	}
	index := func(e *kube.Entry[kept]) []string { return e.Value.origins }
	return routings{kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, keep, index), c}
}

func (r routings) has(origin string) bool { return len(r.Find(origin)) > 0 }

func (r routings) isCurrent() bool { return r.Contact().Holds }

func (r routings) load(ctx context.Context, origin string) (*workspace, error) {
	found := r.Find(origin)
	if len(found) == 0 {
		return nil, nil
	}
	// Of two routings with one workspace id, only the first gets its objects.
	e := found[max(0, slices.IndexFunc(found, func(e *kube.Entry[kept]) bool { return e.Value.ready }))]
	routing := &v1alpha1.WorkspaceRouting{}
	if err := r.client.Load(ctx, e.Key, e.Value.packed, routing); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return workspaceOf(routing), nil
}

func (r routings) originOf(name string) string {
	namespace, name, _ := strings.Cut(name, "/")
	if e := r.Get(client.ObjectKey{Namespace: namespace, Name: name}); e != nil && len(e.Value.origins) > 0 {
		return e.Value.origins[0]
	}
	return ""
}
