package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// requestTimeout bounds how long a hanging webhook can hold a worker.
const requestTimeout = 15 * time.Second

// Client reads live. Cached reads go through a Store.
type Client struct {
	client.Client
	Health *Health
	// WriteErrors is for a metrics registry.
	WriteErrors *prometheus.CounterVec

	raw rest.Interface
	// These have no time-out.
	watcher    client.WithWatch
	rawWatcher rest.Interface
}

// NewClient makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// The API server's own fairness queues are the better limit.
	config.QPS = -1
	streams, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	options := client.Options{Scheme: newScheme(), Mapper: newMapper()}
	watcher, err := client.NewWithWatch(config, client.Options{Scheme: options.Scheme, Mapper: options.Mapper, HTTPClient: streams})
	if err != nil {
		return nil, err
	}
	rawWatcher, err := discovery.NewDiscoveryClientForConfigAndClient(config, streams)
	if err != nil {
		return nil, err
	}

	// Short requests cost less CPU time over HTTP/1.1. Watches stay on HTTP/2, whose pings notice a dead connection.
	config.NextProtos = []string{"http/1.1"}
	// Reading a large object is too frequent to have the API server compress it each time.
	config.DisableCompression = true
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	live, err := client.New(config, options)
	if err != nil {
		return nil, err
	}
	raw, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{Client: live, Health: newHealth(), WriteErrors: newWriteErrors(), raw: raw.RESTClient(), watcher: watcher, rawWatcher: rawWatcher.RESTClient()}, nil
}

// APIs says which optional APIs a cluster serves.
type APIs struct{ Routes, ClusterIngress, HTTPRoutes, DevWorkspaceRoutings, DevWorkspaces, Shares bool }

// ChildKinds are the kinds of object that routings can have on the cluster.
func (a APIs) ChildKinds() []*kinds.Kind { return kinds.Children(a.Routes, a.HTTPRoutes) }

// Discover asks the cluster what it serves. An answer that may be incomplete is an error, never a "no".
func (c *Client) Discover(ctx context.Context) (APIs, error) {
	// Unlike aggregated discovery, this list keeps a group whose server is down.
	var groups metav1.APIGroupList
	if err := c.raw.Get().AbsPath("/apis").Do(ctx).Into(&groups); err != nil {
		return APIs{}, fmt.Errorf("discover APIs: %w", err)
	}
	hasGroup := func(k *kinds.Kind) bool {
		return slices.ContainsFunc(groups.Groups, func(group metav1.APIGroup) bool {
			return group.Name == k.Group && slices.ContainsFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.Version == k.Version })
		})
	}
	if !hasGroup(kinds.WorkspaceRouting) {
		return APIs{}, fmt.Errorf("the cluster does not serve %s.%s: install its CRD", kinds.WorkspaceRouting.Resource, kinds.WorkspaceRouting.Group)
	}
	apis := APIs{Routes: hasGroup(kinds.Route), ClusterIngress: hasGroup(kinds.ClusterIngress)}
	// These groups are made of CRDs that are installed one by one.
	for k, served := range map[*kinds.Kind]*bool{
		kinds.HTTPRoute: &apis.HTTPRoutes, kinds.DevWorkspaceRouting: &apis.DevWorkspaceRoutings, kinds.DevWorkspace: &apis.DevWorkspaces, kinds.WorkspaceShare: &apis.Shares,
	} {
		if !hasGroup(k) {
			continue
		}
		var list metav1.APIResourceList
		if err := c.raw.Get().AbsPath("/apis", k.Group, k.Version).Do(ctx).Into(&list); err != nil {
			return APIs{}, fmt.Errorf("discover APIs: %w", err)
		}
		*served = slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == k.Resource })
	}
	return apis, nil
}

// Can asks whether we have a permission.
func (c *Client) Can(ctx context.Context, attributes authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
	err := c.Client.Create(ctx, review)
	return review.Status.Allowed, err
}

// Metadata reads an object without its content, which may be large or may not decode.
func (c *Client) Metadata(ctx context.Context, kind *kinds.Kind, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(kind.GroupVersionKind)
	return live, c.Get(ctx, key, live)
}

// IsCurrent asks whether an object is still as we have seen it. One that is gone is not.
func (c *Client) IsCurrent(ctx context.Context, object client.Object) (bool, error) {
	live, err := c.Metadata(ctx, kinds.Of(object), client.ObjectKeyFromObject(object))
	return err == nil && live.ResourceVersion == object.GetResourceVersion(), client.IgnoreNotFound(err)
}

// AccountKeys returns, as a JWKS, the public keys of ServiceAccounts' tokens. Every ServiceAccount may read them.
func (c *Client) AccountKeys(ctx context.Context) ([]byte, error) {
	return c.raw.Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "application/jwk-set+json").DoRaw(ctx)
}
