// Package config parses and validates the controller's ConfigMap. Solvers receive the result as a Config.
package config

import (
	"strings"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Config is a validated ConfigMap with its defaults filled in. All routings use the same Config, so it must not be
// modified. Each field is named after its key, and docs/config.md describes the keys.
type Config struct {
	// OpenShift tells whether the cluster serves Routes.
	OpenShift bool

	Suffix          string
	AllowedSuffixes []string
	Platform        Platform
	// Router is the name of the configured or detected router. It is never auto.
	Router      string
	TLS         TLSMode
	HTTPPort    int
	HTTPSPort   int
	IdleTimeout time.Duration
	// WhyNoNewRoutes is set while the cluster's router makes a paid load balancer for each route, and says who has to do what.
	// The controller then makes no new route. It has no key, and Parse leaves it empty.
	WhyNoNewRoutes string

	DefaultClass string
	// AllowedClasses is empty when all are allowed.
	AllowedClasses []string

	GracePeriod time.Duration
	SettleTime  time.Duration
	// RetireAfter is negative if the key's value is never.
	RetireAfter time.Duration

	Labels                     map[string]string
	Annotations                map[string]string
	AllowedEndpointAnnotations []string

	URLFile bool

	RequireLogin     bool
	ProtectAll       bool
	NetworkPolicy    bool
	SidecarResources corev1.ResourceRequirements
	// SidecarPullSecret is empty if sidecars need none. The controller adds it to every plan that has a container.
	SidecarPullSecret string

	IngressClass          string
	IngressWaitForAddress bool
	IngressTLSSecret      string
	GatewayParent         GatewayParent
	CertManagerIssuer     Issuer
	OpenShiftOAuthImage   string
	OIDC                  OIDC
	Shares                Shares
	Sleep                 Sleep

	defaultCertificate bool
	hostTemplate       *template.Template
	startURL           *template.Template
	classSettings      map[string]map[string]string
}

// Platform is the kind of object that exposes an endpoint.
type Platform string

// The platforms.
const (
	PlatformRoute   Platform = "route"
	PlatformIngress Platform = "ingress"
	PlatformGateway Platform = "gateway"
)

// TLSMode says where TLS is terminated, and where the certificate comes from.
type TLSMode string

// The TLS modes.
const (
	TLSOff         TLSMode = "off"
	TLSRouter      TLSMode = "router"
	TLSExternal    TLSMode = "external"
	TLSCertManager TLSMode = "cert-manager"
)

// GatewayParent is the Gateway to which HTTPRoutes attach. Listener may be empty.
type GatewayParent struct{ Namespace, Name, Listener string }

func (p GatewayParent) String() string {
	return strings.TrimSuffix(p.Namespace+"/"+p.Name+"/"+p.Listener, "/")
}

// Issuer is a cert-manager ClusterIssuer, or an Issuer in each workspace's namespace.
type Issuer struct {
	Name       string
	Namespaced bool
}

// OIDC holds the settings of class oidc.
type OIDC struct {
	Image           string
	LoginURL        string
	KeysURL         string
	CABundle        string
	SessionLifetime time.Duration
	// MaxSession is never less than SessionLifetime.
	MaxSession time.Duration
	Identity   Identity
	Provider   Provider
	SupportURL string
}

// Shares holds the admin's limits on WorkspaceShares.
type Shares struct {
	MaxDuration  time.Duration
	Links, Ports bool
}

// Sleep holds the admin's settings for workspaces that may sleep.
type Sleep struct {
	// After is negative if the key's value is never. MaxAfter is zero if there is no cap.
	After, MaxAfter time.Duration
	MaxHold         time.Duration
}

// Identity says how class oidc identifies users: by email address, or by another claim.
type Identity string

// The values of oidc.identity.
const (
	IdentityEmail Identity = "email"
	IdentityName  Identity = "name"
)

// Provider is the kind of identity provider that the login service uses.
type Provider string

// The values of oidc.provider, and of the login service's flag --provider.
const (
	ProviderOIDC      Provider = "oidc"
	ProviderOpenShift Provider = "openshift"
)

// HostFields are the fields that the templates cluster.routing.host_template and cluster.routing.start_url can use.
type HostFields struct{ Namespace, WorkspaceID, Endpoint, Owner string }

// sampleFields are used to validate a template when the config is parsed.
var sampleFields = HostFields{Namespace: "team-a", WorkspaceID: "shop", Endpoint: "web", Owner: "owner@example.com"}

// ReadableHost returns the text that comes before the hash in a host.
func (c *Config) ReadableHost(fields HostFields) (string, error) {
	if c.hostTemplate == nil {
		return fields.WorkspaceID + "-" + fields.Endpoint, nil
	}
	var text strings.Builder
	err := c.hostTemplate.Execute(&text, fields)
	return text.String(), err
}
