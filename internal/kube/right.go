package kube

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// OptionalPermission is a permission that an earlier release's install lacks. An upgrade of the image alone has to serve on without it.
type OptionalPermission struct {
	Kind *kinds.Kind
	// Verbs may each have a subresource, after a space.
	Verbs []string
	// Without says what is lost meanwhile.
	Without string

	held, lacking atomic.Bool
}

// Check asks the API server until the right is there, and logs its lack once. It reports whether this call has found it.
func (r *OptionalPermission) Check(ctx context.Context, c *Client) (gained bool, _ error) {
	if r.held.Load() {
		return false, nil
	}
	for _, right := range r.Verbs {
		verb, subresource, _ := strings.Cut(right, " ")
		switch allowed, err := c.Can(ctx, authorizationv1.ResourceAttributes{Verb: verb, Group: r.Kind.Group, Resource: r.Kind.Resource, Subresource: subresource}); {
		case err != nil:
			return false, fmt.Errorf("check permissions: %w", err)
		case !allowed:
			r.ReportMissing(ctx, "the permission to "+right+" on "+r.Kind.Resource)
			return false, nil
		}
	}
	r.lacking.Store(false)
	return !r.held.Swap(true), nil
}

// ReportMissing notes that something is missing, and logs the first such thing.
func (r *OptionalPermission) ReportMissing(ctx context.Context, missing string) {
	if !r.lacking.Swap(true) {
		logr.FromContextOrDiscard(ctx).Info("The install is older than the program; apply its CRDs and RBAC", "missing", missing, "untilThen", r.Without)
	}
}

// IsGranted reports whether Check has found the right.
func (r *OptionalPermission) IsGranted() bool { return r.held.Load() }

// IsMissing reports whether it is known to be missing.
func (r *OptionalPermission) IsMissing() bool { return r.lacking.Load() }
