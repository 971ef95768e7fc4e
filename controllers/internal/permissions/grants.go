package permissions

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Grants is what the controller may do in one namespace, or in all. A Grants is never modified, so a new pointer shows a change.
type Grants struct {
	// Writes means that the controller may write the children of routings.
	Writes bool
	// readable and unreadable divide the optional sources into those that may be watched and the rest.
	readable, unreadable []kube.Watchable
}

// CannotManage reports whether the controller may not manage a kind of child.
func (g *Grants) CannotManage(kind *kinds.Kind) bool {
	return slices.ContainsFunc(g.unreadable, func(w kube.Watchable) bool {
		return w.Source() == kube.Source{Kind: kind, Label: v1alpha1.LabelWorkspaceID}
	})
}

// isPerNamespace selects the sources that a RoleBinding can grant. The others hold nothing secret, and are watched across the
// cluster or not at all, which spares the API server a watch for each namespace.
func isPerNamespace(w kube.Watchable) bool { return w.Source().Kind == kinds.Secret }

// isComplete reports whether no RoleBinding could add to these grants.
func (g *Grants) isComplete() bool {
	return g.Writes && !slices.ContainsFunc(g.unreadable, isPerNamespace)
}

func (g *Grants) equal(other *Grants) bool {
	return other != nil && g.Writes == other.Writes && slices.Equal(g.readable, other.readable) && slices.Equal(g.unreadable, other.unreadable)
}

// hasLost reports whether earlier grants, which may be nil, allowed something that these do not.
func (g *Grants) hasLost(earlier *Grants) bool {
	wasReadable := func(w kube.Watchable) bool { return slices.Contains(earlier.readable, w) }
	return earlier != nil && (earlier.Writes && !g.Writes || slices.ContainsFunc(g.unreadable, wasReadable))
}

// MayWrite asks the API server whether the controller may write children in a namespace. Every routing needs a Service, so the
// right to create one stands for all.
func MayWrite(ctx context.Context, c *kube.Client, namespace string) (bool, error) {
	return c.Can(ctx, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "create", Resource: kinds.Service.Resource})
}

// askCluster returns the grants that hold in all namespaces. The bindings are of use only if the writes are not among those.
func askCluster(ctx context.Context, c *kube.Client, sources []kube.Watchable, bindings kube.Watchable) (g *Grants, err error) {
	g = &Grants{}
	if g.Writes, err = MayWrite(ctx, c, metav1.NamespaceAll); err != nil {
		return nil, err
	} else if !g.Writes {
		sources = append(slices.Clip(sources), bindings)
	}
	return g, g.add(ctx, sources, metav1.NamespaceAll)
}

// askNamespace returns the grants in one namespace. Its readable sources are only those that the cluster's grants lack.
func askNamespace(ctx context.Context, c *kube.Client, cluster *Grants, namespace string) (g *Grants, err error) {
	g = &Grants{Writes: cluster.Writes, unreadable: slices.Clone(cluster.unreadable)}
	if !g.Writes {
		if g.Writes, err = MayWrite(ctx, c, namespace); err != nil || !g.Writes {
			return g, err
		}
	}
	g.unreadable = slices.DeleteFunc(g.unreadable, isPerNamespace)
	return g, g.add(ctx, slices.DeleteFunc(slices.Clone(cluster.unreadable), func(w kube.Watchable) bool { return !isPerNamespace(w) }), namespace)
}

func (g *Grants) add(ctx context.Context, sources []kube.Watchable, namespace string) error {
	for _, source := range sources {
		switch allowed, err := source.MayWatch(ctx, namespace); {
		case err != nil:
			return err
		case allowed:
			g.readable = append(g.readable, source)
		default:
			g.unreadable = append(g.unreadable, source)
		}
	}
	return nil
}
