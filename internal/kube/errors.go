package kube

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// IsBenign reports whether an error only says that someone else was first.
func IsBenign(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || IsNamespaceTerminating(err)
}

// IsNamespaceTerminating reports whether a write was refused because its namespace is being deleted.
func IsNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// IsTooLarge reports whether an object cannot be stored for its size. The API server passes etcd's refusals on as text.
func IsTooLarge(err error) bool {
	return err != nil && (apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "etcdserver: request is too large") || strings.Contains(err.Error(), "message larger than max"))
}

// IsTimeout reports whether a request has hung, as it does behind a webhook that does not answer.
func IsTimeout(err error) bool {
	return os.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) ||
		(apierrors.IsInternalError(err) && strings.Contains(err.Error(), context.DeadlineExceeded.Error()))
}

// IgnoreBenign returns nil for a routine error.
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
	// A rate needs the zero before the first error.
	for _, kind := range append(kinds.Children(true, true), kinds.WorkspaceRouting, kinds.WorkspaceShare, kinds.DevWorkspaceRouting) {
		counter.WithLabelValues(kind.Kind)
	}
	return counter
}

func (c *Client) counted(object client.Object, err error) error {
	if IgnoreBenign(err) != nil && !errors.Is(err, context.Canceled) {
		c.WriteErrors.WithLabelValues(kinds.Of(object).Kind).Inc()
	}
	return err
}

// Create counts its errors.
func (c *Client) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.counted(object, c.Client.Create(ctx, object, options...))
}

// Update counts its errors.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.counted(object, c.Client.Update(ctx, object, options...))
}

// Patch counts its errors.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.counted(object, c.Client.Patch(ctx, object, patch, options...))
}

// Delete counts its errors.
func (c *Client) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.counted(object, c.Client.Delete(ctx, object, options...))
}
