package router

import (
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	traefik      = "traefik.ingress.kubernetes.io/"
	ingressNGINX = "nginx.ingress.kubernetes.io/"
	f5           = "nginx.org/"
	haproxyTech  = "haproxy.org/"
	haproxyOther = "haproxy-ingress.github.io/"
	contour      = "projectcontour.io/"
	openShift    = "haproxy.router.openshift.io/"
	alb          = "alb.ingress.kubernetes.io/"

	// These are the only values, besides http, that no Gateway takes for an error.
	h2c, https = "kubernetes.io/h2c", "https"

	needsTLSPolicy  = "it reaches an app over TLS only with a BackendTLSPolicy, which the controller does not make"
	traefikVerifies = "Traefik checks the app's certificate, unless the admin has set serversTransport.insecureSkipVerify"
	traefikSets     = "on the entry point, transport.respondingTimeouts.readTimeout (60 s for a whole upload) and the redirect from HTTP"
	unknownRouter   = "the router is not one that the controller knows, and may not pass this protocol on"
)

// AddressAnnotations are the annotations whose change gives a route another address.
var AddressAnnotations = []string{alb + "group.name"}

// ServiceNameAnnotations are the annotations whose value has to be the route's backend.
var ServiceNameAnnotations = []string{f5 + "websocket-services", f5 + "ssl-services", f5 + "grpc-services"}

// The first covers responses and streams, the second WebSockets.
var openShiftTimeouts = Annotations{openShift + "timeout": IdleSeconds + "s", openShift + "timeout-tunnel": IdleSeconds + "s"}

// Up to 3.6 the longest rule wins, and that can be a wildcard's. Zero would mean the default.
var traefikLast = Annotations{traefik + "router.priority": "1"}

var (
	openShiftHTTPS = Backend{Cannot: "it trusts only the cluster's own CA for an app's certificate"}
	openShiftH2C   = Backend{PortProtocol: "h2c", Caveat: "the router offers HTTP/2, which gRPC needs, only if it is switched on and the Route has a certificate of its own"}
	openShiftRoute = &Profile{Always: openShiftTimeouts, HTTPS: openShiftHTTPS, H2C: openShiftH2C}

	// Without a protocol, Istio takes a port named tcp-8080 for opaque TCP.
	istioHTTP  = Backend{PortProtocol: "http"}
	istioHTTPS = Backend{Cannot: "it reaches an app over TLS only with a DestinationRule or a BackendTLSPolicy, which the controller does not make"}
)

// Table has the generic router first.
var Table = []Router{{
	Name: Generic,
	// What Traefik and ingress-nginx need at the least. Neither minds the other's annotations.
	Ingress: &Profile{
		Always:   Annotations{ingressNGINX + "proxy-read-timeout": IdleSeconds, ingressNGINX + "proxy-send-timeout": IdleSeconds},
		Wildcard: traefikLast,
		TLS:      Annotations{traefik + "router.tls": "true"},
		HTTPS: Backend{
			PortProtocol: https, Caveat: unknownRouter,
			OnRoute: Annotations{ingressNGINX + "backend-protocol": "HTTPS"}, OnService: Annotations{traefik + "service.serversscheme": "https"},
		},
		H2C: Backend{
			PortProtocol: h2c, Caveat: unknownRouter,
			OnRoute: Annotations{ingressNGINX + "backend-protocol": "GRPC"}, OnService: Annotations{traefik + "service.serversscheme": "h2c"},
		},
	},
	Gateway: &Profile{HTTPS: Backend{PortProtocol: https, Caveat: unknownRouter}, H2C: Backend{PortProtocol: h2c}},
	Route:   openShiftRoute,
}, {
	Name: "traefik",
	Ingress: &Profile{
		Controllers: []string{"traefik.io/"},
		AdminSets:   traefikSets,
		Wildcard:    traefikLast,
		// It takes spec.tls as a source of certificates only.
		TLS:   Annotations{traefik + "router.tls": "true"},
		HTTPS: Backend{PortProtocol: https, OnService: Annotations{traefik + "service.serversscheme": "https"}, Caveat: traefikVerifies},
		H2C:   Backend{PortProtocol: h2c, OnService: Annotations{traefik + "service.serversscheme": "h2c"}},
	},
	Gateway: &Profile{
		Controllers: []string{"traefik.io/"},
		AdminSets:   traefikSets,
		// The annotations are for an Ingress that serves on after a move.
		HTTPS: Backend{PortProtocol: https, OnService: Annotations{traefik + "service.serversscheme": "https"}, Caveat: traefikVerifies},
		H2C:   Backend{PortProtocol: h2c, OnService: Annotations{traefik + "service.serversscheme": "h2c"}},
	},
}, {
	Name: "ingress-nginx",
	// It redirects HTTP by itself, and streams responses by default.
	Ingress: &Profile{
		Controllers: []string{"k8s.io/ingress-nginx"},
		Always: Annotations{
			ingressNGINX + "proxy-read-timeout": IdleSeconds, ingressNGINX + "proxy-send-timeout": IdleSeconds,
			ingressNGINX + "proxy-body-size": "0", ingressNGINX + "proxy-buffering": "off", ingressNGINX + "proxy-request-buffering": "off",
		},
		HTTPS: Backend{PortProtocol: https, OnRoute: Annotations{ingressNGINX + "backend-protocol": "HTTPS"}},
		H2C:   Backend{PortProtocol: h2c, OnRoute: Annotations{ingressNGINX + "backend-protocol": "GRPC"}, NeedsTLS: true, Caveat: "this router passes on gRPC, and no other HTTP/2"},
	},
}, {
	Name: "nginx",
	Ingress: &Profile{
		Controllers: []string{"nginx.org/ingress-controller"},
		AdminSets:   "-report-ingress-status; and -wildcard-tls-secret, without which an Ingress that names no Secret gets no HTTPS",
		Always: Annotations{
			f5 + "proxy-read-timeout": IdleSeconds + "s", f5 + "proxy-send-timeout": IdleSeconds + "s",
			f5 + "websocket-services": Service, f5 + "client-max-body-size": "0", f5 + "proxy-buffering": "false",
		},
		// A host has one Ingress, so the challenge cannot have another.
		CertManager:    Annotations{"acme.cert-manager.io/http01-edit-in-place": "true"},
		OwnCertificate: IfConfigured,
		HTTPS:          Backend{PortProtocol: https, OnRoute: Annotations{f5 + "ssl-services": Service}},
		H2C: Backend{
			PortProtocol: h2c, OnRoute: Annotations{f5 + "grpc-services": Service}, NeedsTLS: true,
			Caveat: "this router passes on gRPC only, and only if the admin has set http2 in its ConfigMap",
		},
	},
	Gateway: &Profile{
		Controllers: []string{"gateway.nginx.org/"},
		AdminSets:   "on the Gateway, a ProxySettingsPolicy for time-outs (60 s) and buffering, and a ClientSettingsPolicy for uploads (1 MB)",
		HTTPS:       Backend{Cannot: needsTLSPolicy},
		H2C:         Backend{Cannot: "it takes h2c on a GRPCRoute only"},
	},
}, {
	Name: "haproxy",
	// Two controllers go by this name. Each passes over the other's annotations.
	Ingress: &Profile{
		Controllers: []string{"haproxy.org/ingress-controller", haproxyOther},
		AdminSets:   "--publish-service; and in its ConfigMap timeout-client (50 s), and for HAProxy Technologies' controller timeout-tunnel (1 h)",
		Always: Annotations{
			haproxyTech + "timeout-server":  IdleSeconds + "s",
			haproxyOther + "timeout-server": IdleSeconds + "s", haproxyOther + "timeout-tunnel": IdleSeconds + "s",
		},
		// It redirects by itself, but to port 8443.
		TLS:   Annotations{haproxyTech + "ssl-redirect-port": HTTPSPort},
		HTTPS: Backend{PortProtocol: https, OnRoute: Annotations{haproxyTech + "server-ssl": "true", haproxyOther + "backend-protocol": "h1-ssl"}},
		H2C:   Backend{PortProtocol: h2c, OnRoute: Annotations{haproxyTech + "server-proto": "h2", haproxyOther + "backend-protocol": "h2"}},
	},
}, {
	Name: "contour",
	Ingress: &Profile{
		Controllers: []string{contour},
		AdminSets:   "timeouts.stream-idle-timeout (5 min) in its config",
		// The time-out is for a whole reply, and zero does not switch it off.
		Always:         Annotations{contour + "response-timeout": "infinity", contour + "websocket-routes": "/"},
		TLS:            Annotations{"ingress.kubernetes.io/force-ssl-redirect": "true"},
		OwnCertificate: Never,
		HTTPS:          Backend{PortProtocol: https},
		H2C:            Backend{PortProtocol: h2c},
	},
	Gateway: &Profile{
		Controllers: []string{contour},
		AdminSets:   "timeouts.stream-idle-timeout (5 min) in its config",
		HTTPS:       Backend{PortProtocol: https},
		H2C:         Backend{PortProtocol: h2c},
	},
}, {
	Name:  "openshift",
	Route: openShiftRoute,
	// Each Ingress becomes a Route with the same annotations, which redirects HTTP.
	Ingress: &Profile{
		Controllers: []string{"openshift.io/ingress-to-route"},
		Always:      openShiftTimeouts,
		// A wildcard Route would make it refuse other namespaces' hosts under the suffix.
		ErrorPage:      true,
		OwnCertificate: ByEmptyEntry,
		HTTPS:          openShiftHTTPS,
		H2C:            openShiftH2C,
	},
}, {
	Name: "aws-alb",
	Ingress: &Profile{
		Controllers: []string{"ingress.k8s.aws/alb", "eks.amazonaws.com/alb"},
		AdminSets:   "the annotation " + alb + "scheme (internal by default), and a certificate for the suffix in ACM",
		Always: Annotations{
			// The default, instance, needs a NodePort. With no group, each Ingress gets a balancer.
			alb + "target-type": "ip", alb + "group.name": "workspace-routing",
			alb + "load-balancer-attributes": "idle_timeout.timeout_seconds=" + IdleSeconds,
			// An app that answers at all is up, and so is a sidecar from before it had a path for this.
			alb + "success-codes": "200-499",
		},
		// The first rule that matches wins. An Ingress's order is 0 by default, and 1000 at most.
		Wildcard:       Annotations{alb + "group.order": "1000"},
		MaxIdle:        4000 * time.Second,
		Probed:         Annotations{alb + "healthcheck-path": access.HealthPath},
		TLS:            Annotations{alb + "listen-ports": `[{"HTTP":80},{"HTTPS":` + HTTPSPort + `}]`, alb + "ssl-redirect": HTTPSPort},
		IgnoresSecrets: true,
		HTTPS:          Backend{PortProtocol: https, OnRoute: Annotations{alb + "backend-protocol": "HTTPS", alb + "healthcheck-protocol": "HTTPS"}},
		H2C: Backend{
			PortProtocol: h2c, OnRoute: Annotations{alb + "backend-protocol-version": "GRPC", alb + "success-codes": "0-99"},
			NeedsTLS: true, Caveat: "this router passes on gRPC, and no other HTTP/2",
		},
	},
	Gateway: &Profile{
		Controllers: []string{"gateway.k8s.aws/alb"},
		AdminSets:   "--default-target-type=ip, and in the Gateway's LoadBalancerConfiguration the idle time-out (60 s) and the health checks",
		HTTPS:       Backend{Cannot: "it reaches an app over TLS only with a TargetGroupConfiguration, which the controller does not make"},
		H2C:         Backend{PortProtocol: h2c, NeedsTLS: true},
	},
}, {
	Name: "gke",
	Ingress: &Profile{
		Controllers: []string{"k8s.io/ingress-gce"},
		Unusable:    "GKE's Ingress makes a load balancer with an address of its own for each endpoint, so no wildcard DNS record can lead to them",
	},
	Gateway: &Profile{
		Controllers:       []string{"networking.gke.io/gateway"},
		AdminSets:         "for each Service, a GCPBackendPolicy for replies that take over 30 s, and a HealthCheckPolicy if an open app does not answer / with 200",
		RefusesTimeouts:   true,
		OmitsResolvedRefs: true,
		HTTPS:             Backend{PortProtocol: "HTTPS"},
		H2C:               Backend{Cannot: "it speaks HTTP/2 to an app over TLS only"},
	},
}, {
	Name: "envoy-gateway",
	Gateway: &Profile{
		Controllers: []string{"gateway.envoyproxy.io/"},
		HTTPS:       Backend{Cannot: needsTLSPolicy},
		H2C:         Backend{PortProtocol: h2c},
	},
}, {
	Name: "istio",
	Ingress: &Profile{
		Controllers: []string{"istio.io/ingress-controller"},
		// It looks for the Secret in its own namespace.
		OwnCertificate: Never,
		IgnoresSecrets: true,
		HTTP:           istioHTTP,
		HTTPS:          istioHTTPS,
		H2C:            Backend{PortProtocol: h2c},
	},
	Gateway: &Profile{
		Controllers: []string{"istio.io/", "openshift.io/gateway-controller"},
		HTTP:        istioHTTP,
		HTTPS:       istioHTTPS,
		H2C:         Backend{PortProtocol: h2c},
	},
}}
