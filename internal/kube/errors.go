package kube

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// IsBenign reports whether an error only means that a request lost a race with another writer.
func IsBenign(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || IsNamespaceTerminating(err)
}

// IsNamespaceTerminating reports whether a write was refused because its namespace is being deleted.
func IsNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// IsTooLarge reports whether an object is too large to store. The API server passes etcd's errors on as plain text.
func IsTooLarge(err error) bool {
	return err != nil && (apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "etcdserver: request is too large") || strings.Contains(err.Error(), "message larger than max"))
}

// IsTimeout reports whether a request timed out, as it does when an admission webhook does not respond.
func IsTimeout(err error) bool {
	return os.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) ||
		(apierrors.IsInternalError(err) && strings.Contains(err.Error(), context.DeadlineExceeded.Error()))
}

// IgnoreBenign returns nil if IsBenign(err), and otherwise err.
func IgnoreBenign(err error) error {
	if IsBenign(err) {
		return nil
	}
	return err
}

func newWriteErrors() *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "workspace_routing_write_errors_total",
		Help: "Writes that the API server refused or did not answer, apart from conflicts.",
	}, []string{"kind"})
	// The series of the usual kinds start at zero, because Prometheus's rate() would otherwise miss the first error.
	for _, kind := range append(kinds.Children(true, true), kinds.WorkspaceRouting, kinds.WorkspaceShare, kinds.DevWorkspaceRouting) {
		counter.WithLabelValues(kind.Kind)
	}
	return counter
}

func (c *Client) countError(object client.Object, err error) error {
	if IgnoreBenign(err) != nil && !errors.Is(err, context.Canceled) {
		c.WriteErrors.WithLabelValues(kinds.Of(object).Kind).Inc()
	}
	return err
}

// Create creates an object, and counts a failure in WriteErrors.
func (c *Client) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.countError(object, c.Client.Create(ctx, object, options...))
}

// Update updates an object, and counts a failure in WriteErrors.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.countError(object, c.Client.Update(ctx, object, options...))
}

// Patch patches an object, and counts a failure in WriteErrors.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.countError(object, c.Client.Patch(ctx, object, patch, options...))
}

// MergePatch sends a JSON merge patch for an object, or for its subresource if that is not empty. It counts a failure in WriteErrors,
// and does not decode the response.
func (c *Client) MergePatch(ctx context.Context, object client.Object, subresource string, patch []byte) error {
	k := kinds.Of(object)
	request := c.raw.Patch(types.MergePatchType).AbsPath(apiPath(k)).Namespace(object.GetNamespace()).Resource(k.Resource).Name(object.GetName())
	return c.countError(object, request.Suffix(subresource).Body(patch).Do(ctx).Error())
}

// Delete deletes an object, and counts a failure in WriteErrors.
func (c *Client) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.countError(object, c.Client.Delete(ctx, object, options...))
}
