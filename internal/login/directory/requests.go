package directory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/requests"
)

const (
	// maxRequests is the number of names that one person's requests can have. The API server thus bounds them across replicas.
	maxRequests = 8
	// statusLag is how long a deleted request still counts as pending, unless the routing's status has its result. The controller
	// writes that first, but the two changes arrive by different watches.
	statusLag = time.Second
)

// ErrTooManyRequests means that all of a person's names for requests are in use.
var ErrTooManyRequests = fmt.Errorf("you have %d requests that the controller has not answered yet; if this lasts, an admin has to check the controller", maxRequests)

// requestCache has the WorkspaceRequests that exist, and those that have just been deleted.
type requestCache struct {
	requests.Store
	namespace string
	// deleted has the last deleted request of each routing, for statusLag.
	deleted sync.Map
}

func newRequestCache(namespace string) *requestCache {
	c := &requestCache{Store: requests.New(namespace, "create"), namespace: namespace}
	c.OnChange(func(old, current *requests.Entry) {
		if old != nil && current == nil {
			key := requests.RoutingOf(old)
			c.deleted.Store(key, old.Value)
			time.AfterFunc(statusLag, func() { c.deleted.CompareAndDelete(key, old.Value) })
		}
	})
	return c
}

// recent returns the requests that name a routing, the oldest first.
func (c *requestCache) recent(routing client.ObjectKey) []*v1alpha1.WorkspaceRequest {
	found := c.For(routing)
	if deleted, isRecent := c.deleted.Load(routing); isRecent {
		return slices.Insert(found, 0, deleted.(*v1alpha1.WorkspaceRequest))
	}
	return found
}

// keysFor returns a person's names in the order in which to try them for a request. Equal requests begin with the same name, so
// that the API server accepts only one of two that reach different replicas at once.
func (c *requestCache) keysFor(who access.Identity, spec v1alpha1.WorkspaceRequestSpec) (keys []client.ObjectKey) {
	first := int(sha256.Sum256(fmt.Append(nil, spec.RoutingUID, spec.Action, spec.HoldSeconds))[0])
	for i := range maxRequests {
		keys = append(keys, client.ObjectKey{Namespace: c.namespace, Name: fmt.Sprintf("%s-%d", ObjectNameOf(who), (first+i)%maxRequests)})
	}
	return keys
}

// ObjectNameOf names a person's objects by a digest, because a user name need not be a valid object name.
func ObjectNameOf(who access.Identity) string {
	user := who.User
	if !who.ByName {
		user = access.LowerASCII(user)
	}
	return fmt.Sprintf("user-%.16x", sha256.Sum256([]byte(user)))
}

// Submit creates a request, and the next Get has it. If an equal one has just been created elsewhere, it returns that instead.
func (d *Directory) Submit(ctx context.Context, who access.Identity, spec v1alpha1.WorkspaceRequestSpec) (_ *v1alpha1.WorkspaceRequest, isNew bool, _ error) {
	if !d.requests.Connection().Up {
		return nil, false, errors.New("the watch of WorkspaceRequests is not connected to the API server")
	}
	routing := client.ObjectKey{Namespace: spec.Namespace, Name: spec.Routing}
	isCached := func(key client.ObjectKey) bool {
		return d.requests.Get(key) != nil || slices.ContainsFunc(d.requests.recent(routing), func(r *v1alpha1.WorkspaceRequest) bool { return r.Name == key.Name })
	}
	for _, key := range d.requests.keysFor(who, spec) {
		if d.requests.Get(key) == nil {
			request := &v1alpha1.WorkspaceRequest{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: spec}
			if err := d.client.Create(ctx, request); err == nil {
				kube.WaitForCache(ctx, func() bool { return hasRequest(d.requests.recent(routing), request) })
				return request, true, nil
			} else if !apierrors.IsAlreadyExists(err) {
				return nil, false, fmt.Errorf("create WorkspaceRequest %s: %w", key, err)
			}
			kube.WaitForCache(ctx, func() bool { return isCached(key) })
		}
		if all := d.requests.recent(routing); len(all) > 0 && all[len(all)-1].Name == key.Name && all[len(all)-1].Spec == spec {
			return all[len(all)-1], false, nil
		}
	}
	return nil, false, ErrTooManyRequests
}

func hasRequest(list []*v1alpha1.WorkspaceRequest, request *v1alpha1.WorkspaceRequest) bool {
	return slices.ContainsFunc(list, func(r *v1alpha1.WorkspaceRequest) bool { return r.UID == request.UID })
}
