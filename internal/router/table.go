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

	// Besides http, these are the only values of a Service's appProtocol that no Gateway treats as an error.
	h2c, https = "kubernetes.io/h2c", "https"

	// smallBody is above the login service's own limit, so that the login service explains most refusals.
	smallBody = "128k"

	needsTLSPolicy   = "it reaches an app over TLS only with a BackendTLSPolicy, which the controller does not make"
	traefikVerifies  = "Traefik checks the app's certificate, unless the admin has set serversTransport.insecureSkipVerify"
	traefikAdminSets = "on the entry point, transport.respondingTimeouts.readTimeout (60 s for a whole upload) and the redirect from HTTP"
	unknownRouter    = "the router is not one that the controller knows, and may not pass this protocol on"
)

// AddressAnnotations are the annotations that move a route to another load balancer address when their value changes.
var AddressAnnotations = []string{alb + "group.name"}

// ServiceNameAnnotations are the annotations whose value has to name the route's Service.
var ServiceNameAnnotations = []string{f5 + "websocket-services", f5 + "ssl-services", f5 + "grpc-services"}

// On OpenShift, timeout covers responses and streams, and timeout-tunnel covers WebSockets.
var openShiftTimeouts = Annotations{openShift + "timeout": IdleSeconds + "s", openShift + "timeout-tunnel": IdleSeconds + "s"}

// Up to Traefik 3.6 the longest rule wins, which can be a wildcard's. The lowest priority is 1, since 0 means the default.
var traefikLowestPriority = Annotations{traefik + "router.priority": "1"}

var (
	openShiftHTTPS = Backend{Cannot: "it trusts only the cluster's own CA for an app's certificate"}
	openShiftH2C   = Backend{PortProtocol: "h2c", Caveat: "the router offers HTTP/2, which gRPC needs, only if it is switched on and the Route has a certificate of its own"}
	openShiftRoute = &Profile{Always: openShiftTimeouts, HTTPS: openShiftHTTPS, H2C: openShiftH2C}

	// Without an appProtocol, Istio treats a port named tcp-8080 as opaque TCP.
	istioHTTP  = Backend{PortProtocol: "http"}
	istioHTTPS = Backend{Cannot: "it reaches an app over TLS only with a DestinationRule or a BackendTLSPolicy, which the controller does not make"}
)

// Table lists the known routers. The generic router has to come first.
var Table = []Router{{
	Name: Generic,
	// These are the minimum annotations for Traefik and ingress-nginx. Each of the two ignores the other's.
	Ingress: &Profile{
		Always:   Annotations{ingressNGINX + "proxy-read-timeout": IdleSeconds, ingressNGINX + "proxy-send-timeout": IdleSeconds},
		Wildcard: traefikLowestPriority,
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
		AdminSets:   traefikAdminSets,
		Wildcard:    traefikLowestPriority,
		// Traefik uses spec.tls only as a source of certificates, so TLS has to be enabled by annotation.
		TLS:   Annotations{traefik + "router.tls": "true"},
		HTTPS: Backend{PortProtocol: https, OnService: Annotations{traefik + "service.serversscheme": "https"}, Caveat: traefikVerifies},
		H2C:   Backend{PortProtocol: h2c, OnService: Annotations{traefik + "service.serversscheme": "h2c"}},
	},
	Gateway: &Profile{
		Controllers: []string{"traefik.io/"},
		AdminSets:   traefikAdminSets,
		// The Service's annotations are for an older Ingress that keeps serving after a change of platform.
		HTTPS: Backend{PortProtocol: https, OnService: Annotations{traefik + "service.serversscheme": "https"}, Caveat: traefikVerifies},
		H2C:   Backend{PortProtocol: h2c, OnService: Annotations{traefik + "service.serversscheme": "h2c"}},
	},
}, {
	Name: "ingress-nginx",
	// ingress-nginx redirects HTTP to HTTPS and streams responses by default.
	Ingress: &Profile{
		Controllers: []string{"k8s.io/ingress-nginx"},
		Always: Annotations{
			ingressNGINX + "proxy-read-timeout": IdleSeconds, ingressNGINX + "proxy-send-timeout": IdleSeconds,
			ingressNGINX + "proxy-body-size": "0", ingressNGINX + "proxy-buffering": "off", ingressNGINX + "proxy-request-buffering": "off",
		},
		SmallBodies: Annotations{ingressNGINX + "proxy-body-size": smallBody},
		HTTPS:       Backend{PortProtocol: https, OnRoute: Annotations{ingressNGINX + "backend-protocol": "HTTPS"}},
		H2C:         Backend{PortProtocol: h2c, OnRoute: Annotations{ingressNGINX + "backend-protocol": "GRPC"}, NeedsTLS: true, Caveat: "this router passes on gRPC, and no other HTTP/2"},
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
		SmallBodies: Annotations{f5 + "client-max-body-size": smallBody},
		// This router allows one Ingress per host, so cert-manager has to add its challenge to ours.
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
	// Two different ingress controllers are called HAProxy. Each ignores the other's annotations.
	Ingress: &Profile{
		Controllers: []string{"haproxy.org/ingress-controller", haproxyOther},
		AdminSets:   "--publish-service; and in its ConfigMap timeout-client (50 s), and for HAProxy Technologies' controller timeout-tunnel (1 h)",
		Always: Annotations{
			haproxyTech + "timeout-server":  IdleSeconds + "s",
			haproxyOther + "timeout-server": IdleSeconds + "s", haproxyOther + "timeout-tunnel": IdleSeconds + "s",
		},
		// HAProxy Technologies' controller redirects HTTP by default, but to port 8443.
		TLS:   Annotations{haproxyTech + "ssl-redirect-port": HTTPSPort},
		HTTPS: Backend{PortProtocol: https, OnRoute: Annotations{haproxyTech + "server-ssl": "true", haproxyOther + "backend-protocol": "h1-ssl"}},
		H2C:   Backend{PortProtocol: h2c, OnRoute: Annotations{haproxyTech + "server-proto": "h2", haproxyOther + "backend-protocol": "h2"}},
	},
}, {
	Name: "contour",
	Ingress: &Profile{
		Controllers: []string{contour},
		AdminSets:   "timeouts.stream-idle-timeout (5 min) in its config",
		// Contour's time-out covers a whole response, and zero does not disable it.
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
	// OpenShift converts each Ingress to a Route, which has the same annotations and redirects HTTP to HTTPS.
	Ingress: &Profile{
		Controllers: []string{"openshift.io/ingress-to-route"},
		Always:      openShiftTimeouts,
		// With a wildcard Route, the router would reject other namespaces' hosts under the suffix.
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
			// The default target type, instance, needs a NodePort. Without a group, each Ingress gets its own load balancer.
			alb + "target-type": "ip", alb + "group.name": "workspace-routing",
			alb + "load-balancer-attributes": "idle_timeout.timeout_seconds=" + IdleSeconds,
			// An app that responds at all is healthy. That also covers the first release's sidecar, which lacks the health path.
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
		// Istio looks for an Ingress's TLS Secret in Istio's own namespace.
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
