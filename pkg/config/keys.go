package config

import (
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/router"
)

const (
	keySuffix             = "cluster.routing.suffix"
	keyPlatform           = "cluster.routing.platform"
	keyTLS                = "cluster.routing.tls"
	keyDefaultClass       = "cluster.routing.default_class"
	keyAllowedClasses     = "cluster.routing.allowed_classes"
	keyGatewayParent      = "gateway.parent"
	keyRouter             = "cluster.routing.router"
	keyTLSSecret          = "ingress.tls_secret"
	keyDefaultCertificate = "ingress.default_certificate"
	keyIssuer             = "cert_manager.issuer"
	keySessionLifetime    = "oidc.session_lifetime"
	keyMaxSession         = "oidc.max_session"
	keyIdentity           = "oidc.identity"
	keyAllowedSuffixes    = "cluster.routing.allowed_suffixes"
	keyProtectAll         = "cluster.routing.protect_all"
	keyStartURL           = "cluster.routing.start_url"

	platformAuto Platform = "auto"
)

type key struct {
	name string
	// defaultValue is parsed when the key is missing or blank.
	defaultValue string
	set          func(c *Config, value string) error
}

func field[T any](name, defaultValue string, parse func(string) (T, error), target func(*Config) *T) key {
	return key{name, defaultValue, func(c *Config, value string) (err error) {
		*target(c), err = parse(value)
		return err
	}}
}

var keys = []key{
	field(keySuffix, "", parseSuffix, func(c *Config) *string { return &c.Suffix }),
	field(keyAllowedSuffixes, "", listOf(parseSuffix), func(c *Config) *[]string { return &c.AllowedSuffixes }),
	field(keyPlatform, "auto", oneOf(platformAuto, PlatformRoute, PlatformIngress, PlatformGateway), func(c *Config) *Platform { return &c.Platform }),
	field(keyRouter, router.Auto, oneOf(append([]string{router.Auto}, router.Names()...)...), func(c *Config) *string { return &c.Router }),
	field(keyDefaultClass, "basic", parseClass, func(c *Config) *string { return &c.DefaultClass }),
	field(keyAllowedClasses, "", listOf(parseClass), func(c *Config) *[]string { return &c.AllowedClasses }),
	field("cluster.routing.grace_period", "2m", duration(0), func(c *Config) *time.Duration { return &c.GracePeriod }),
	field("cluster.routing.settle_time", "5s", duration(0), func(c *Config) *time.Duration { return &c.SettleTime }),
	field("cluster.routing.retire_after", "never", durationOrNever(0), func(c *Config) *time.Duration { return &c.RetireAfter }),
	field("cluster.routing.idle_timeout", "1h", parseIdleTimeout, func(c *Config) *time.Duration { return &c.IdleTimeout }),
	field(keyTLS, "", oneOf(TLSOff, TLSRouter, TLSExternal, TLSCertManager), func(c *Config) *TLSMode { return &c.TLS }),
	field("cluster.routing.http_port", "80", parsePort, func(c *Config) *int { return &c.HTTPPort }),
	field("cluster.routing.https_port", "443", parsePort, func(c *Config) *int { return &c.HTTPSPort }),
	{"cluster.routing.host_template", "", setHostTemplate},
	{keyStartURL, "", setStartURL},
	field("cluster.routing.labels", "", parseLabels, func(c *Config) *map[string]string { return &c.Labels }),
	field("cluster.routing.annotations", "", parseAnnotations, func(c *Config) *map[string]string { return &c.Annotations }),
	field("cluster.routing.allowed_endpoint_annotations", "", listOf(parseMetadataKey), func(c *Config) *[]string { return &c.AllowedEndpointAnnotations }),
	field("cluster.routing.url_file", "false", parseBool, func(c *Config) *bool { return &c.URLFile }),
	field("cluster.routing.require_login", "false", parseBool, func(c *Config) *bool { return &c.RequireLogin }),
	field(keyProtectAll, "false", parseBool, func(c *Config) *bool { return &c.ProtectAll }),
	field("cluster.routing.network_policy", "true", parseBool, func(c *Config) *bool { return &c.NetworkPolicy }),
	{"cluster.routing.sidecar_resources", "{requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 500m, memory: 128Mi}}", setSidecarResources},
	field("cluster.routing.sidecar_pull_secret", "", parseObjectName, func(c *Config) *string { return &c.SidecarPullSecret }),
	field("ingress.class", "", parseObjectName, func(c *Config) *string { return &c.IngressClass }),
	field("ingress.wait_for_address", "true", parseBool, func(c *Config) *bool { return &c.IngressWaitForAddress }),
	field(keyTLSSecret, "", parseObjectName, func(c *Config) *string { return &c.IngressTLSSecret }),
	field(keyDefaultCertificate, "false", parseBool, func(c *Config) *bool { return &c.defaultCertificate }),
	field(keyGatewayParent, "", parseGatewayParent, func(c *Config) *GatewayParent { return &c.GatewayParent }),
	field(keyIssuer, "", parseIssuer, func(c *Config) *Issuer { return &c.CertManagerIssuer }),
	field("openshift_oauth.image", "quay.io/openshift/origin-oauth-proxy:4.22", parseImage, func(c *Config) *string { return &c.OpenShiftOAuthImage }),
	field("oidc.image", "", parseImage, func(c *Config) *string { return &c.OIDC.Image }),
	field("oidc.login_url", "", naming.HTTPSOrigin, func(c *Config) *string { return &c.OIDC.LoginURL }),
	field("oidc.keys_url", "", parseURL, func(c *Config) *string { return &c.OIDC.KeysURL }),
	field("oidc.ca_bundle", "", parseCABundle, func(c *Config) *string { return &c.OIDC.CABundle }),
	field(keySessionLifetime, "12h", duration(time.Minute), func(c *Config) *time.Duration { return &c.OIDC.SessionLifetime }),
	field(keyMaxSession, "", duration(time.Minute), func(c *Config) *time.Duration { return &c.OIDC.MaxSession }),
	field("oidc.provider", "oidc", oneOf(ProviderOIDC, ProviderOpenShift), func(c *Config) *Provider { return &c.OIDC.Provider }),
	field(keyIdentity, "email", oneOf(IdentityEmail, IdentityName), func(c *Config) *Identity { return &c.OIDC.Identity }),
	field("oidc.support_url", "", parseSupportURL, func(c *Config) *string { return &c.OIDC.SupportURL }),
	field("shares.max_duration", "168h", duration(time.Second), func(c *Config) *time.Duration { return &c.Shares.MaxDuration }),
	field("shares.links", "false", parseBool, func(c *Config) *bool { return &c.Shares.Links }),
	field("shares.ports", "true", parseBool, func(c *Config) *bool { return &c.Shares.Ports }),
	field("sleep.after", "1h", durationOrNever(access.MinIdleTime), func(c *Config) *time.Duration { return &c.Sleep.After }),
	field("sleep.max_after", "", duration(access.MinIdleTime), func(c *Config) *time.Duration { return &c.Sleep.MaxAfter }),
	field("sleep.max_hold", "24h", duration(0), func(c *Config) *time.Duration { return &c.Sleep.MaxHold }),
}

// Keys returns the names of the ConfigMap's keys, apart from those that routing classes declare under "class.".
func Keys() []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// foreignKeys maps keys of similar controllers to ours, for the suggestion in the error about an unknown key.
var foreignKeys = map[string]string{
	"ingress.global.domain":                    keySuffix,
	"devworkspace.routing.cluster_host_suffix": keySuffix,
	"devworkspace.default_routing_class":       keyDefaultClass,
}
