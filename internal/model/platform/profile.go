package platform

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Params are the inputs for building a route, besides the config.
type Params struct {
	Name, Host string
	Backend    solver.Backend
	// Via says how the router reaches the backend.
	Via router.Backend
	// Probed is true if the backend is one of our own programs, which have a path for the router's health checks.
	Probed bool
}

// Profile returns the profile of the configured router on the configured platform.
func Profile(cfg *config.Config) *router.Profile {
	// Parse guarantees that the profile exists. The generic one is for a config that was built by hand.
	return cmp.Or(router.Named(cfg.Router).On(string(cfg.Platform)), router.Named(router.Generic).On(string(cfg.Platform)))
}

// annotate returns the annotations that the router needs on a route, with placeholders replaced. Later layers take precedence.
func annotate(cfg *config.Config, params Params) map[string]string {
	profile := Profile(cfg)
	layers := []router.Annotations{profile.Always}
	if cfg.TLS == config.TLSRouter || cfg.TLS == config.TLSCertManager {
		layers = append(layers, profile.TLS)
	}
	if cfg.TLS == config.TLSCertManager {
		layers = append(layers, profile.CertManager)
	}
	if params.Probed {
		layers = append(layers, profile.Probed)
	}
	idle := min(cfg.IdleTimeout, cmp.Or(profile.MaxIdle, cfg.IdleTimeout))
	annotations := map[string]string{}
	for _, layer := range append(layers, params.Via.OnRoute) {
		for key, value := range layer {
			value = strings.ReplaceAll(value, router.IdleSeconds, strconv.Itoa(int(idle.Seconds())))
			value = strings.ReplaceAll(value, router.HTTPSPort, strconv.Itoa(cfg.HTTPSPort))
			annotations[key] = strings.ReplaceAll(value, router.Service, params.Backend.Service)
		}
	}
	return annotations
}
