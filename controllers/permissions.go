package controllers

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// checkPermissions verifies at start-up the permissions whose absence would otherwise show only when a user needs them. The stores
// detect missing list and watch permissions themselves, and the optional permissions are checked where they are used.
func checkPermissions(ctx context.Context, client *kube.Client, apis kube.APIs, options Options) error {
	var needed []authorizationv1.ResourceAttributes
	need := func(kind *kinds.Kind, subresource string, verbs ...string) {
		for _, verb := range verbs {
			needed = append(needed, authorizationv1.ResourceAttributes{Verb: verb, Group: kind.Group, Resource: kind.Resource, Subresource: subresource})
		}
	}
	need(kinds.WorkspaceRouting, "", "get")
	need(kinds.WorkspaceRouting, "status", "update")
	need(kinds.WorkspaceRouting, "finalizers", "update")
	// With rights by namespace, the rights to children come from RoleBindings, whose absence concerns only those namespaces.
	isClusterWide, err := permissions.MayWrite(ctx, client, metav1.NamespaceAll)
	if err != nil {
		return fmt.Errorf("check permissions: %w", err)
	}
	for _, kind := range apis.ChildKinds() {
		if isClusterWide && !kind.IsOptional() {
			need(kind, "", "get", "create", "patch", "delete")
		}
	}
	if isClusterWide && apis.Routes {
		need(kinds.Route, "custom-host", "create")
	}
	if options.LeaderElect {
		for _, lease := range []struct{ verb, name string }{{"get", name}, {"update", name}, {"create", ""}} {
			needed = append(needed, authorizationv1.ResourceAttributes{
				Verb: lease.verb, Group: kinds.Lease.Group, Resource: kinds.Lease.Resource, Namespace: options.Namespace, Name: lease.name,
			})
		}
	}

	var missing []string
	for _, attributes := range needed {
		allowed, err := client.Can(ctx, attributes)
		if err != nil {
			return fmt.Errorf("check permissions: %w", err)
		}
		if !allowed {
			missing = append(missing, attributes.Verb+" "+strings.TrimSuffix(attributes.Resource+"/"+attributes.Subresource, "/"))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing permissions, forbidden to: %s", strings.Join(missing, ", "))
	}
	return nil
}
