package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/router"
)

// resolveRouter replaces auto with the detected router, and rejects settings under which routings would be Ready but not work.
func (p *parser) resolveRouter() {
	c := p.config
	explicit := c.Router != router.Auto
	if !explicit {
		c.Router = cmp.Or(p.cluster.Router, router.Generic)
		if c.Platform == PlatformRoute {
			c.Router = "openshift"
		}
	}
	if p.failed[keyRouter] || p.failed[keyPlatform] {
		return
	}
	row := router.Named(c.Router)
	switch profile := row.On(string(c.Platform)); {
	case profile == nil:
		p.fail(keyRouter, "%s does not serve platform %s; %s", c.Router, c.Platform, otherPlatforms(row))
	case profile.Unusable != "":
		p.fail(keyRouter, "%s; %s", profile.Unusable, otherPlatforms(row))
	case c.Platform == PlatformIngress:
		p.checkIngressTLS(profile, explicit)
	}
}

func otherPlatforms(row *router.Router) string {
	var platforms []string
	for _, platform := range []Platform{PlatformRoute, PlatformIngress, PlatformGateway} {
		if profile := row.On(string(platform)); profile != nil && profile.Unusable == "" {
			platforms = append(platforms, string(platform))
		}
	}
	advice := "set " + keyPlatform + " to " + strings.Join(platforms, " or ")
	if slices.Contains(platforms, string(PlatformGateway)) {
		advice += ", with " + keyGatewayParent + " for a Gateway"
	}
	return advice
}

func (p *parser) checkIngressTLS(profile *router.Profile, explicit bool) {
	const secrets = "set " + keyTLSSecret + " to a TLS Secret that is in each workspace's namespace, or use cert-manager"
	const external = "end TLS in front of it and use external, or use platform gateway"
	c := p.config
	usesSecret := c.TLS == TLSCertManager || c.IngressTLSSecret != ""
	switch {
	case c.IngressTLSSecret != "" && c.TLS != TLSRouter:
		p.fail(keyTLSSecret, "is for %s router, and that is %s", keyTLS, c.TLS)
	case c.TLS != TLSRouter && c.TLS != TLSCertManager:
	case profile.IgnoresSecrets && profile.OwnCertificate == router.Never:
		p.fail(keyTLS, "%s cannot end TLS for an Ingress in a workspace's namespace; %s", c.Router, external)
	// The two cases that test explicit let a detected router pass: the first release accepted such configs, and they may well work.
	case profile.IgnoresSecrets && (c.IngressTLSSecret != "" || usesSecret && explicit):
		p.fail(keyTLS, "%s takes no certificate from a Secret; give it a wildcard certificate of its own, and use router without %s", c.Router, keyTLSSecret)
	case usesSecret:
	case profile.OwnCertificate == router.Never:
		p.fail(keyTLS, "%s has no certificate of its own; %s", c.Router, secrets)
	case profile.OwnCertificate == router.IfConfigured && explicit && !c.defaultCertificate:
		p.fail(keyTLS, "%s has no certificate of its own by default; %s; if it runs with %s, set %s to true", c.Router, secrets, profile.CertificateSetting, keyDefaultCertificate)
	}
}
