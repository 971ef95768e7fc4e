// Package kube is our programs' access to the API server: a client, caches, a work queue and health probes.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// requestTimeout limits how long an admission webhook that hangs can block a worker.
const requestTimeout = 15 * time.Second

// Client sends every request to the API server. For cached reads, use a Store.
type Client struct {
	client.Client
	Health *Health
	// WriteErrors counts failed writes by kind. The caller registers it as a metric.
	WriteErrors *prometheus.CounterVec

	raw rest.Interface
	// watcher and rawWatcher serve the stores' lists and watches, so they have no time-out.
	watcher    client.WithWatch
	rawWatcher rest.Interface
}

// NewClient returns a client without sending any request.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// Client-side rate limiting is off, because the API server's Priority and Fairness does that job better.
	config.QPS = -1
	streams, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	scheme, mapper := newSchemeAndMapper()
	watcher, watcherErr := client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper, HTTPClient: streams})
	rawWatcher, rawWatcherErr := discovery.NewDiscoveryClientForConfigAndClient(config, streams)

	// Short requests cost less CPU time over HTTP/1.1. Watches stay on HTTP/2, whose pings notice a dead connection.
	config.NextProtos = []string{"http/1.1"}
	// Large objects are read too often to have the API server compress each response.
	config.DisableCompression = true
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	live, liveErr := client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
	raw, rawErr := discovery.NewDiscoveryClientForConfig(config)
	if err := cmp.Or(watcherErr, rawWatcherErr, liveErr, rawErr); err != nil {
		return nil, err
	}
	return &Client{live, newHealth(), newWriteErrors(), raw.RESTClient(), watcher, rawWatcher.RESTClient()}, nil
}

// APIs says which optional APIs a cluster serves.
type APIs struct {
	Routes, ClusterIngress, HTTPRoutes, DevWorkspaceRoutings, DevWorkspaces, Sandboxes, Notebooks bool
	// The CRDs of an earlier release lack these.
	Shares, Blocks, SignOuts, Requests bool
}

// ChildKinds returns the kinds of child that routings can have on the cluster.
func (a APIs) ChildKinds() []*kinds.Kind { return kinds.Children(a.Routes, a.HTTPRoutes) }

// Discover asks the cluster which optional APIs it serves. If a request fails, it returns an error and does not guess.
func (c *Client) Discover(ctx context.Context) (APIs, error) {
	// Unlike aggregated discovery, this list still has a group whose extension API server is down.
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
	// These groups consist of CRDs that can be installed separately, so each resource is looked up.
	lists := map[string]*metav1.APIResourceList{}
	for k, served := range map[*kinds.Kind]*bool{
		kinds.HTTPRoute: &apis.HTTPRoutes, kinds.WorkspaceShare: &apis.Shares, kinds.WorkspaceBlock: &apis.Blocks, kinds.WorkspaceSignOut: &apis.SignOuts,
		kinds.WorkspaceRequest: &apis.Requests, kinds.DevWorkspaceRouting: &apis.DevWorkspaceRoutings, kinds.DevWorkspace: &apis.DevWorkspaces,
		kinds.Sandbox: &apis.Sandboxes, kinds.Notebook: &apis.Notebooks,
	} {
		if !hasGroup(k) {
			continue
		}
		if lists[k.Group] == nil {
			lists[k.Group] = &metav1.APIResourceList{}
			if err := c.raw.Get().AbsPath("/apis", k.Group, k.Version).Do(ctx).Into(lists[k.Group]); err != nil {
				return APIs{}, fmt.Errorf("discover APIs: %w", err)
			}
		}
		*served = slices.ContainsFunc(lists[k.Group].APIResources, func(r metav1.APIResource) bool { return r.Name == k.Resource })
	}
	return apis, nil
}

// Version asks the API server for its version of Kubernetes.
func (c *Client) Version(ctx context.Context) (*version.Version, error) {
	var info apiversion.Info
	body, err := c.raw.Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		return nil, fmt.Errorf("read the version of Kubernetes: %w", err)
	}
	return version.ParseGeneric(info.GitVersion)
}

// Can asks the API server whether this program has a permission.
func (c *Client) Can(ctx context.Context, attributes authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
	err := c.Client.Create(ctx, review)
	return review.Status.Allowed, err
}

// Metadata reads only an object's metadata. The rest of the object may be large, or may not decode.
func (c *Client) Metadata(ctx context.Context, kind *kinds.Kind, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(kind.GroupVersionKind)
	return live, c.Get(ctx, key, live)
}

// IsCurrent reports whether the live object has the same resourceVersion as the given copy. It is false for a deleted object.
func (c *Client) IsCurrent(ctx context.Context, object client.Object) (bool, error) {
	live, err := c.Metadata(ctx, kinds.Of(object), client.ObjectKeyFromObject(object))
	return err == nil && live.ResourceVersion == object.GetResourceVersion(), client.IgnoreNotFound(err)
}

// AccountKeys returns the JWKS that verifies ServiceAccount tokens. Every ServiceAccount is allowed to read it.
func (c *Client) AccountKeys(ctx context.Context) ([]byte, error) {
	return c.raw.Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "application/jwk-set+json").DoRaw(ctx)
}

func newSchemeAndMapper() (*runtime.Scheme, meta.RESTMapper) {
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	for _, k := range kinds.All() {
		if !scheme.IsVersionRegistered(k.GroupVersion()) {
			metav1.AddToGroupVersion(scheme, k.GroupVersion())
		}
		scheme.AddKnownTypes(k.GroupVersion(), k.New(), k.NewList())
		resource := k.GroupVersion().WithResource(k.Resource)
		mapper.AddSpecific(k.GroupVersionKind, resource, resource, k.Scope)
	}
	return scheme, mapper
}
