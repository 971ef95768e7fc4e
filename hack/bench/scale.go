package main

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// scale is a rush at the large size, then idling, a restart and a change of suffix.
func scale(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		if err := l.rush(ctx, s, "scale: ", *large, namespaceOf); err != nil {
			return err
		}
		if err := l.restarts(ctx, s, "scale: ", namespaceOf(0)); err != nil {
			return err
		}
		l.config["cluster.routing.suffix"] = "new.example.com"
		if err := l.Configure(ctx, localcluster.Name, l.config); err != nil {
			return err
		}
		if err := await(ctx, "the config is in force", func() bool { return strings.Contains(l.controller.Log(), "A new config is in force") }); err != nil {
			return err
		}
		time.Sleep(time.Second)
		return l.newcomer(ctx, s, "scale: ", "move", namespaceOf(0))
	})
}

// fleet is a large installation as it really looks: every routing has a login, and nine in ten are stopped.
func fleet(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		l.configureLogin()
		l.shape = func(routing *v1alpha1.WorkspaceRouting) {
			withLogin(routing)
			routing.Spec.Stopped = strings.HasPrefix(routing.Name, "workspace-") && !strings.HasSuffix(routing.Name, "0")
		}
		if err := l.rush(ctx, s, "fleet: ", *huge, func(i int) string { return namespaceOf(i / 10) }); err != nil {
			return err
		}
		return l.restarts(ctx, s, "fleet: ", namespaceOf(0))
	})
}

// restarts idles, restarts the controller once by itself, and once with a new routing arriving in a namespace.
func (l *lab) restarts(ctx context.Context, s samples, part, namespace string) error {
	before, err := l.read(ctx)
	if err != nil {
		return err
	}
	time.Sleep(10 * time.Second)
	start := time.Now()
	if err := errors.Join(l.startController(ctx), l.drain(ctx)); err != nil {
		return err
	}
	s.add(part+"seconds to restart and look at all", time.Since(start).Seconds())
	after, err := l.read(ctx)
	_, peak, usageErr := usage(l.controller.PID())
	if err := errors.Join(err, usageErr); err != nil {
		return err
	}
	s.add(part+"writes when idle and after a restart", after.writes-before.writes)
	s.add(part+"reads and access reviews in that time", after.requests+after.permissionRequests-before.requests-before.permissionRequests)
	s.add(part+"peak MiB after a restart", peak)
	return errors.Join(l.startController(ctx), l.newcomer(ctx, s, part, "restart", namespace), l.drain(ctx))
}

// newcomer times one new routing, and notes how many it overtook.
func (l *lab) newcomer(ctx context.Context, s samples, part, during, namespace string) error {
	if _, err := l.create(ctx, during, namespace); err != nil {
		return err
	}
	waits, err := l.waits(ctx)
	backlog, backlogErr := l.backlog(ctx)
	s.add(part+"seconds for a new routing during a "+during, waits[during])
	s.add(part+"backlog left when it was Ready, in a "+during, backlog)
	return errors.Join(err, backlogErr)
}

// clutter compares a controller's memory before and after other people have made 20,000 objects.
func clutter(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		if err := l.rush(ctx, samples{}, "", *small, namespaceOf); err != nil {
			return err
		}
		measure := func(name string) error {
			for range 3 {
				err := errors.Join(l.startController(ctx), l.drain(ctx))
				_, peak, usageErr := usage(l.controller.PID())
				if err := errors.Join(err, usageErr); err != nil {
					return err
				}
				s.add(name, peak)
			}
			return nil
		}
		if err := measure("clutter: peak MiB without"); err != nil {
			return err
		}
		text := map[string]string{"text": strings.Repeat("x", 1024)}
		if err := parallel(ctx, 20000, func(i int) error {
			meta := metav1.ObjectMeta{Name: "unrelated-" + nameOf(i), Namespace: namespaceOf(i)}
			return l.client.Create(ctx, []client.Object{
				&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}},
				&corev1.Secret{ObjectMeta: meta, StringData: text},
				&corev1.ConfigMap{ObjectMeta: meta, Data: text},
			}[i%3])
		}); err != nil {
			return err
		}
		return measure("clutter: peak MiB with")
	})
}
