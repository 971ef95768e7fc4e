package main

import (
	"context"
	"errors"
	"maps"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

// withLogin puts a routing in class oidc, with its editor protected.
func withLogin(routing *v1alpha1.WorkspaceRouting) {
	routing.Spec.RoutingClass, routing.Spec.Access.Owner = "oidc", routing.Name+"@example.com"
	routing.Spec.Endpoints["tools"][0].Secure = true
}

func (l *lab) configureLogin() {
	maps.Copy(l.config, map[string]string{
		"cluster.routing.tls": "router", "oidc.login_url": "https://login.example.com", "oidc.image": "registry.example.com/workspace-routing:1",
	})
}

// fillWithLogins writes routings and their status with no controller, which would also make their objects.
func (l *lab) fillWithLogins(ctx context.Context, count int, change func(i int, routing *v1alpha1.WorkspaceRouting)) error {
	l.configureLogin()
	solver := oidc.New()
	cfg, err := config.Parse(l.config, config.Cluster{Classes: []config.Class{basic.New().Class(), solver.Class()}})
	if err := errors.Join(err, l.Configure(ctx, localcluster.Name, l.config)); err != nil {
		return err
	}
	return parallel(ctx, count, func(i int) error {
		routing := newRouting(nameOf(i), namespaceOf(i))
		withLogin(routing)
		change(i, routing)
		if err := l.client.Create(ctx, routing); err != nil {
			return err
		}
		rendering := render.Render(solver, routing, cfg)
		status := readyStatus(routing, rendering)
		status.PodAdditions = rendering.PodAdditions
		return kube.UpdateStatus(ctx, l.client, routing, status)
	})
}

// logins is a rush in class oidc, named and by default.
func logins(ctx context.Context, s samples) error {
	if err := inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		l.configureLogin()
		l.shape = withLogin
		return l.rush(ctx, s, "logins: ", *small, namespaceOf)
	}); err != nil {
		return err
	}
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		l.configureLogin()
		l.config["cluster.routing.default_class"] = "oidc"
		l.shape = func(routing *v1alpha1.WorkspaceRouting) {
			withLogin(routing)
			routing.Spec.RoutingClass = ""
		}
		all := samples{}
		err := l.rush(ctx, all, "", *small/5, namespaceOf)
		s["logins: "+requestsEach+", class by default"] = append(s["logins: "+requestsEach+", class by default"], all[requestsEach]...)
		return err
	})
}

// adapter is a rush of DevWorkspaceRoutings.
func adapter(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{CRDs: []string{"test/testdata/devworkspaceroutings.yaml"}}, func(ctx context.Context, l *lab) error {
		l.throughAdapter = true
		return l.rush(ctx, s, "adapter: ", *small, namespaceOf)
	})
}
