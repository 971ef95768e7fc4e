package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const routersFile = "deploy/chart/generated/routers.yaml"

// chartRouter is how the controller would build the login service's routes on one router and platform.
// The chart fills in the words in capitals.
type chartRouter struct {
	Controllers []string `json:"controllers,omitempty"`
	Unusable    string   `json:"unusable,omitempty"`
	// SmallBodies wins over the annotations that the admin has set for workspaces.
	SmallBodies router.Annotations `json:"smallBodies,omitempty"`
	// Wildcard and ErrorPage are for the catch-all.
	Wildcard  router.Annotations `json:"wildcard,omitempty"`
	ErrorPage bool               `json:"errorPage,omitempty"`
	// Modes are by the value of cluster.routing.tls.
	Modes map[config.TLSMode]chartRoute `json:"modes,omitempty"`
}

type chartRoute struct {
	Annotations map[string]string            `json:"annotations,omitempty"`
	TLS         []networkingv1.IngressTLS    `json:"tls,omitempty"`
	Timeouts    *gatewayv1.HTTPRouteTimeouts `json:"timeouts,omitempty"`
}

// writeRouters gives the chart the rows, so that its route cannot drift from the controller's.
func writeRouters() error {
	table := struct {
		Moving    []string                                   `json:"moving"`
		Platforms map[config.Platform]map[string]chartRouter `json:"platforms"`
	}{router.AddressAnnotations, map[config.Platform]map[string]chartRouter{}}
	for _, on := range []config.Platform{config.PlatformIngress, config.PlatformGateway} {
		table.Platforms[on] = map[string]chartRouter{}
		for _, row := range router.Table {
			profile := row.On(string(on))
			if profile == nil {
				continue
			}
			if profile.Unusable != "" {
				table.Platforms[on][row.Name] = chartRouter{Controllers: profile.Controllers, Unusable: profile.Unusable}
				continue
			}
			modes := map[config.TLSMode]chartRoute{}
			for _, mode := range []config.TLSMode{config.TLSExternal, config.TLSRouter, config.TLSCertManager} {
				modes[mode] = loginRoute(config.Config{Platform: on, Router: row.Name, TLS: mode, CertManagerIssuer: config.Issuer{Name: "ISSUER"}}, profile)
			}
			table.Platforms[on][row.Name] = chartRouter{
				Controllers: profile.Controllers, SmallBodies: profile.SmallBodies, Wildcard: profile.Wildcard, ErrorPage: profile.ErrorPage, Modes: modes,
			}
		}
	}
	text, err := yaml.Marshal(table)
	if err != nil {
		return err
	}
	return os.WriteFile(routersFile, append([]byte("# Generated from internal/router by make generate. Do not edit.\n"), text...), 0o644)
}

func loginRoute(cfg config.Config, profile *router.Profile) chartRoute {
	const name, someSeconds, somePort = "workspace-routing-login", 1234, 56789
	cfg.IdleTimeout, cfg.HTTPSPort = someSeconds*time.Second, somePort
	object := platform.Build(&cfg, platform.Params{Name: name, Host: "HOST", Backend: solver.Backend{Service: name}, Via: profile.HTTP, Probed: true}).Object()
	route := chartRoute{Annotations: map[string]string{}}
	for key, value := range object.GetAnnotations() {
		// A login has no long connections, and the members of a balancer's group must not disagree on a time-out.
		// Its headers are small, so it needs no buffer sizes, which might not suit those in the admin's annotations.
		if !strings.Contains(value, strconv.Itoa(someSeconds)) && profile.SmallBodies[key] == "" && !router.IsBufferSize(key) {
			route.Annotations[key] = strings.ReplaceAll(value, strconv.Itoa(somePort), "HTTPS_PORT")
		}
	}
	switch object := object.(type) {
	case *networkingv1.Ingress:
		route.TLS = object.Spec.TLS
	case *gatewayv1.HTTPRoute:
		route.Timeouts = object.Spec.Rules[0].Timeouts
	}
	return route
}
