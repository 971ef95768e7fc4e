package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

func tenantOf(i int) string { return fmt.Sprint("tenant-", i) }

// tenants is a rush with one routing of class oidc in each of many namespaces, with cluster-wide rights and with rights by namespace.
func tenants(ctx context.Context, s samples) error {
	for _, scope := range []string{"cluster", "namespaces"} {
		part := "tenants: scope " + scope + ", "
		if err := inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
			l.configureLogin()
			l.shape = withLogin
			if err := parallel(ctx, *tenantCount, func(i int) error {
				return errors.Join(l.createNamespace(ctx, tenantOf(i)), l.bind(ctx, tenantOf(i)))
			}); err != nil {
				return err
			}
			if scope == "cluster" {
				return l.rush(ctx, s, part, *tenantCount, tenantOf)
			}
			if _, err := l.Kubectl(ctx, "", "apply", "--server-side", "-f", "deploy/kubernetes-namespaces.yaml"); err != nil {
				return err
			}
			if err := l.rush(ctx, s, part, *tenantCount, tenantOf); err != nil {
				return err
			}
			if err := l.restarts(ctx, s, part, tenantOf(0)); err != nil {
				return err
			}
			return l.bindLate(ctx, s, part)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) createNamespace(ctx context.Context, name string) error {
	return l.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func (l *lab) bind(ctx context.Context, namespace string) error {
	return l.client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: status.TenantRole},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: status.TenantRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: localcluster.Name, Name: localcluster.Name}},
	})
}

// bindLate times how long a routing that has failed for want of a binding takes to be Ready once that binding is made.
func (l *lab) bindLate(ctx context.Context, s samples, part string) error {
	const name = "late"
	if err := l.createNamespace(ctx, name); err != nil {
		return err
	}
	routing, err := l.create(ctx, name, name)
	if err != nil {
		return err
	}
	if err := await(ctx, "it has failed", func() bool {
		e := l.routings.Get(client.ObjectKeyFromObject(routing))
		return e != nil && e.Value.Status.Phase == v1alpha1.PhaseFailed
	}); err != nil {
		return err
	}
	// The checks that follow a failure are over by then, so only the binding's own event can lead to the next.
	time.Sleep(5 * time.Second)
	start := time.Now()
	if err := l.bind(ctx, name); err != nil {
		return err
	}
	_, err = l.waits(ctx)
	s.add(part+"seconds from a binding until Ready", time.Since(start).Seconds())
	return err
}
