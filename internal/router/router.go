// Package router says, as data, how to recognise each router and what it needs.
package router

import (
	"slices"
	"strings"
	"time"
)

// Auto is the config value that asks for the router to be detected. Generic names the row for routers that are not in the table.
const (
	Auto    = "auto"
	Generic = "generic"
)

// Router is one row of the table. It has a profile for each platform on which it works.
type Router struct {
	Name string
	// BasedOn names the router of which this one is a managed edition. That router's profile works here too.
	BasedOn                 string
	Ingress, Gateway, Route *Profile
}

// Placeholders that the values of annotations may contain. They are replaced when a route is built.
const (
	// IdleSeconds is the idle time-out, as a bare number.
	IdleSeconds = "{idle}"
	// Service is the name of the route's backend.
	Service = "{service}"
	// HTTPSPort is the port in HTTPS URLs.
	HTTPSPort = "{https port}"
)

// Annotations are router-specific annotations for a route or a Service.
type Annotations = map[string]string

// Profile is what one router needs on one platform.
type Profile struct {
	// Controllers are prefixes of the controller name in the router's IngressClass or GatewayClass.
	Controllers []string
	// Unusable, if set, says why the router cannot serve workspaces on this platform.
	Unusable string
	// BalancerPerRoute is set if the router makes a paid load balancer for each Ingress, and no annotation prevents that.
	// It completes the sentence "ask your admin to ...". Unlike Unusable, it only holds back new routes.
	BalancerPerRoute string
	// GroupsByClassParams is true if BalancerPerRoute does not apply once the class's IngressClassParams name a group.
	GroupsByClassParams bool
	// AdminSets lists the settings that the admin has to make on the router, because a route cannot request them.
	AdminSets string
	// Remedies name the settings to change when doctor finds that the router breaks a kind of traffic.
	Remedies Remedies

	// Always has the annotations for every route: time-outs, WebSockets, streaming, uploads and health checks.
	Always Annotations
	// MaxIdle is the longest idle time-out that the router accepts, or zero if it has no limit.
	MaxIdle time.Duration
	// Probed has the annotations for a route to one of our own programs, which have a path for health checks.
	Probed Annotations
	// Only the chart uses the next three fields, and gets them from make generate.
	// SmallBodies replaces Always's upload setting on the routes to the login service, where anyone may post and no body is large.
	SmallBodies Annotations
	// Wildcard has the annotations that rank the catch-all route below every route with an exact host.
	Wildcard Annotations
	// ErrorPage is true if the router must not get a wildcard route. A custom error page replaces the catch-all route there.
	ErrorPage bool

	// TLS has the annotations for terminating TLS and redirecting HTTP to HTTPS. With cert-manager, CertManager is added to them.
	TLS, CertManager Annotations
	// OwnCertificate says how an Ingress asks for the router's default certificate.
	OwnCertificate OwnCertificate
	// CertificateSetting names the router's setting that gives it a default certificate. It goes with IfConfigured.
	CertificateSetting string
	// IgnoresSecrets is true if the router cannot use a TLS Secret in a workspace's namespace.
	IgnoresSecrets bool

	// RefusesTimeouts is true if a Gateway rejects timeouts in an HTTPRoute, OmitsResolvedRefs if it never sets that condition.
	RefusesTimeouts, OmitsResolvedRefs bool

	// HTTP, HTTPS and H2C say how the router reaches an app that speaks each protocol.
	HTTP, HTTPS, H2C Backend
}

// Remedies say, for each kind of traffic, which of the router's settings lets it through. Each completes the sentence
// "ask your admin to ...". An empty one means that the router has no such setting, so something in front of it is the likely cause.
type Remedies struct {
	WebSockets, Uploads, Streams, IdleConnections string
}

// OwnCertificate is a way for an Ingress to ask for the router's default certificate.
type OwnCertificate int

const (
	// ByHost is a tls entry with the host and no Secret.
	ByHost OwnCertificate = iota
	// ByEmptyEntry is a tls entry with nothing in it.
	ByEmptyEntry
	// IfConfigured is ByHost, for a router that has no certificate unless the admin gave it one.
	IfConfigured
	// Never is for a router that has no default certificate, and needs a Secret for each Ingress.
	Never
)

// Backend says how a router reaches an app that speaks one protocol.
type Backend struct {
	// Cannot, if set, says why the router cannot reach such an app.
	Cannot string
	// Caveat is a limitation to mention in the endpoint's status message.
	Caveat string
	// NeedsTLS is true if the protocol works only when clients connect to the router over TLS.
	NeedsTLS bool

	// PortProtocol is the appProtocol of the Service's port.
	PortProtocol       string
	OnRoute, OnService Annotations
}

// Names lists the routers.
func Names() []string {
	names := make([]string, len(Table))
	for i := range Table {
		names[i] = Table[i].Name
	}
	return names
}

// Named returns the router with the given name, or the generic router if the table has no such name.
func Named(name string) *Router {
	return &Table[max(slices.IndexFunc(Table, func(r Router) bool { return r.Name == name }), 0)]
}

// On returns the profile for a platform, or nil.
func (r *Router) On(platform string) *Profile {
	switch platform {
	case "route":
		return r.Route
	case "gateway":
		return r.Gateway
	}
	return r.Ingress
}

// Recognise returns the router for the controller name of an IngressClass or GatewayClass, or the generic router if none matches.
func Recognise(platform, controller string) *Router {
	for i := range Table {
		profile := Table[i].On(platform)
		if profile != nil && slices.ContainsFunc(profile.Controllers, func(start string) bool { return strings.HasPrefix(controller, start) }) {
			return &Table[i]
		}
	}
	return Named(Generic)
}
