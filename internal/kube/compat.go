package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// OptionalPermission is a permission that the RBAC of an earlier release does not grant. When only the image is upgraded,
// the program has to keep working without it.
type OptionalPermission struct {
	Kind *kinds.Kind
	// Namespace is empty for a permission in all namespaces.
	Namespace string
	// Verbs are RBAC verbs. Each may be followed by a space and a subresource, as in "update status".
	Verbs []string
	// Without describes, for the log, what does not work while the permission is missing.
	Without string
	// Remedy is for the log too. It is needed only if today's installs can lack the permission as well.
	Remedy string

	granted, missing atomic.Bool
}

// Check asks the API server, unless the permission is known to be granted. Gained is true only for the first call that finds it.
func (p *OptionalPermission) Check(ctx context.Context, c *Client) (gained bool, _ error) {
	if p.granted.Load() {
		return false, nil
	}
	for _, permission := range p.Verbs {
		verb, subresource, _ := strings.Cut(permission, " ")
		attributes := authorizationv1.ResourceAttributes{Namespace: p.Namespace, Verb: verb, Group: p.Kind.Group, Resource: p.Kind.Resource, Subresource: subresource}
		switch allowed, err := c.Can(ctx, attributes); {
		case err != nil:
			return false, fmt.Errorf("check permissions: %w", err)
		case !allowed:
			p.reportMissing(ctx, "the permission to "+permission+" on "+p.Kind.Resource)
			return false, nil
		}
	}
	p.missing.Store(false)
	return !p.granted.Swap(true), nil
}

// reportMissing records that the permission, or the CRD that it is for, is missing. Repeated calls log nothing.
func (p *OptionalPermission) reportMissing(ctx context.Context, what string) {
	if !p.missing.Swap(true) {
		remedy := cmp.Or(p.Remedy, "The install is older than the program; apply its CRDs and RBAC")
		logr.FromContextOrDiscard(ctx).Info(remedy, "missing", what, "untilThen", p.Without)
	}
}

// IsGranted reports whether Check has found the permission.
func (p *OptionalPermission) IsGranted() bool { return p.granted.Load() }

// IsMissing reports whether the permission is known to be missing. Before the first check, it is neither granted nor missing.
func (p *OptionalPermission) IsMissing() bool { return p.missing.Load() }

// OptionalStore is a store of a kind whose CRD or permissions an install from an earlier release lacks. It stays empty until
// Follow has found both.
type OptionalStore[V any] struct {
	*Store[V]
	permission OptionalPermission
}

// Optional wraps a store that has not been started. It requires the given verbs, besides list and watch. The text without
// describes, for the log, what does not work until the store is enabled.
func Optional[V any](store *Store[V], without string, verbs ...string) *OptionalStore[V] {
	return &OptionalStore[V]{store, OptionalPermission{Kind: store.source.Kind, Namespace: store.source.Namespace, Verbs: append(verbs, "list", "watch"), Without: without}}
}

// Follow starts the store if its kind is served and the permissions are there. An error means that it could not check them.
func (s *OptionalStore[V]) Follow(ctx context.Context, c *Client, isServed bool) error {
	if !isServed {
		s.permission.reportMissing(ctx, "the CRD "+s.source.Kind.Resource+"."+s.source.Kind.Group)
		return nil
	}
	gained, err := s.permission.Check(ctx, c)
	if gained {
		s.Start(ctx, c)
	}
	return err
}

// IsEnabled reports whether Follow has started the store.
func (s *OptionalStore[V]) IsEnabled() bool { return s.permission.IsGranted() }

// Wait blocks until the store is filled. It returns at once if the store is not enabled.
func (s *OptionalStore[V]) Wait(ctx context.Context) error {
	if !s.IsEnabled() {
		return nil
	}
	return s.Store.Wait(ctx)
}

// IsMissing reports whether Follow has found that the CRD or a permission is missing.
func (s *OptionalStore[V]) IsMissing() bool { return s.permission.IsMissing() }
