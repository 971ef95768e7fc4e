package main

import (
	"context"
	"maps"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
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
