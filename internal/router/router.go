// Package router says, as data, how to recognise each router and what it needs.
package router

import (
	"slices"
	"strings"
	"time"
)

// Names that the code refers to.
const (
	Auto    = "auto"
	Generic = "generic"
)

// Router is one row of the table. It has a profile for each platform on which it works.
type Router struct {
	Name                    string
	Ingress, Gateway, Route *Profile
}

// Values of annotations can hold these.
const (
	// IdleSeconds is the idle time-out, as a bare number.
	IdleSeconds = "{idle}"
	// Service is the name of the route's backend.
	Service = "{service}"
	// HTTPSPort is the port in HTTPS URLs.
	HTTPSPort = "{https port}"
)

// Annotations are a router's own.
type Annotations = map[string]string

// Profile is what one router needs on one platform.
type Profile struct {
	// Controllers are the beginnings of its classes' controller names.
	Controllers []string
	// Unusable says why we cannot work with it at all.
	Unusable string
	// AdminSets says what no route can ask for.
	AdminSets string

	// Always is for every route: time-outs, WebSockets, streams, uploads and health checks.
	Always Annotations
	// MaxIdle is the longest time-out that it takes, if it has a limit.
	MaxIdle time.Duration
	// Probed is for a route to one of our own programs, which have a path for health checks.
	Probed Annotations
	// Wildcard is for the catch-all route, which has to lose to every exact host.
	Wildcard Annotations
	// ErrorPage marks one that must get no wildcard. Its error page does the catch-all's job.
	ErrorPage bool

	// TLS is for a route on which it ends TLS, with the redirect from HTTP. CertManager comes on top.
	TLS, CertManager Annotations
	// OwnCertificate says how an Ingress asks for the router's certificate.
	OwnCertificate OwnCertificate
	// IgnoresSecrets marks one that cannot take a certificate from a workspace's namespace.
	IgnoresSecrets bool

	// RefusesTimeouts and OmitsResolvedRefs are ways in which a Gateway departs from the rest.
	RefusesTimeouts, OmitsResolvedRefs bool

	// HTTP, HTTPS and H2C say how it reaches an app.
	HTTP, HTTPS, H2C Backend
}

// OwnCertificate is a way to ask for a router's own certificate.
type OwnCertificate int

const (
	// ByHost is a tls entry with the host and no Secret.
	ByHost OwnCertificate = iota
	// ByEmptyEntry is a tls entry with nothing in it.
	ByEmptyEntry
	// IfConfigured is ByHost, for a router that has no certificate unless the admin gave it one.
	IfConfigured
	// Never is for one that wants a Secret for each Ingress.
	Never
)

// Backend says how a router reaches an app that speaks one protocol.
type Backend struct {
	// Cannot says why it cannot.
	Cannot string
	// Caveat is for the endpoint's message.
	Caveat string
	// NeedsTLS means that clients have to come over TLS.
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

// Named returns a row, which is the generic one for a name that is not in the table.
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

// Recognise returns the row for a class's controller name, which is the generic one if there is no other.
func Recognise(platform, controller string) *Router {
	for i := range Table {
		profile := Table[i].On(platform)
		if profile != nil && slices.ContainsFunc(profile.Controllers, func(start string) bool { return strings.HasPrefix(controller, start) }) {
			return &Table[i]
		}
	}
	return Named(Generic)
}
