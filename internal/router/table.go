package router

import (
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	// Besides http, these are the only values of a Service's appProtocol that no Gateway treats as an error.
	h2c, https = "kubernetes.io/h2c", "https"

	// smallBody is above the login service's own limit, so that the login service explains most refusals.
	smallBody = "128k"

	needsTLSPolicy       = "it reaches an app over TLS only with a BackendTLSPolicy, which the controller does not make"
	routerNeedsTLSPolicy = "this router reaches an app over TLS only with a BackendTLSPolicy, which the controller does not make"
	azureALB             = "alb.networking.azure.io/"
	traefikVerifies      = "Traefik checks the app's certificate, unless the admin has set serversTransport.insecureSkipVerify"
	traefikAdminSets     = "on the entry point, " + traefikReadTimeout + " and the redirect from HTTP"
	unknownRouter        = "the router is not one that the controller knows, and may not pass this protocol on"
	grpcOnly             = "this router passes on gRPC, and no other HTTP/2"
)

// On OpenShift, timeout covers responses and streams, and timeout-tunnel covers WebSockets.
var openShiftTimeouts = Annotations{openShift + "timeout": IdleSeconds + "s", openShift + "timeout-tunnel": IdleSeconds + "s"}

// Up to Traefik 3.6 the longest rule wins, which can be a wildcard's. The lowest priority is 1, since 0 means the default.
var traefikLowestPriority = Annotations{traefik + "router.priority": "1"}

var (
	// With no limit on its size, a request must not be buffered: the router would store a stranger's upload before the sidecar refuses it.
	ingressNGINXAlways = join(ingressNGINXBuffers, Annotations{
		ingressNGINX + "proxy-read-timeout": IdleSeconds, ingressNGINX + "proxy-send-timeout": IdleSeconds,
		ingressNGINX + "proxy-body-size": "0", ingressNGINX + "proxy-buffering": "off", ingressNGINX + "proxy-request-buffering": "off",
	})
	ingressNGINXSmallBodies = Annotations{ingressNGINX + "proxy-body-size": smallBody}
	ingressNGINXHTTPS       = Backend{PortProtocol: https, OnRoute: Annotations{ingressNGINX + "backend-protocol": "HTTPS"}}

	// By default Cilium gives each Ingress a Service of type LoadBalancer.
	ciliumSharedBalancer = Annotations{cilium + "loadbalancer-mode": "shared"}
	// Without this, cert-manager makes an Ingress of its own for each challenge.
	challengeInPlace = Annotations{"acme.cert-manager.io/http01-edit-in-place": "true"}

	openShiftHTTPS = Backend{Cannot: "it trusts only the cluster's own CA for an app's certificate"}
	openShiftH2C   = Backend{PortProtocol: "h2c", Caveat: "the router offers HTTP/2, which gRPC needs, only if it is switched on and the Route has a certificate of its own"}
	openShiftRoute = &Profile{Remedies: openShiftRemedies, Always: openShiftTimeouts, HTTPS: openShiftHTTPS, H2C: openShiftH2C}

	azureH2C = Backend{PortProtocol: h2c, Caveat: "this router speaks HTTP/2 to an app only through a GRPCRoute, which the controller does not make"}

	// Without an appProtocol, Istio treats a port named tcp-8080 as opaque TCP.
	istioHTTP  = Backend{PortProtocol: "http"}
	istioHTTPS = Backend{Cannot: "it reaches an app over TLS only with a DestinationRule or a BackendTLSPolicy, which the controller does not make"}
)

// albIngress completes the profile of a controller that makes AWS's Application Load Balancers from Ingresses.
func albIngress(p Profile) *Profile {
	p.Remedies, p.MaxIdle, p.IgnoresSecrets = albIngressRemedies, 4000*time.Second, true
	p.Always = join(p.Always, Annotations{
		// The default target type, instance, needs a NodePort.
		alb + "target-type":              "ip",
		alb + "load-balancer-attributes": "idle_timeout.timeout_seconds=" + IdleSeconds,
		// An app that responds at all is healthy. That also covers the first release's sidecar, which lacks the health path.
		alb + "success-codes": "200-499",
	})
	// The first rule that matches wins. An Ingress's order is 0 by default, and 1000 at most.
	p.Wildcard = Annotations{alb + "group.order": "1000"}
	p.Probed = Annotations{alb + "healthcheck-path": access.HealthPath}
	p.TLS = Annotations{alb + "listen-ports": `[{"HTTP":80},{"HTTPS":` + HTTPSPort + `}]`, alb + "ssl-redirect": HTTPSPort}
	p.HTTPS = Backend{PortProtocol: https, OnRoute: Annotations{alb + "backend-protocol": "HTTPS", alb + "healthcheck-protocol": "HTTPS"}}
	p.H2C = Backend{PortProtocol: h2c, OnRoute: Annotations{alb + "backend-protocol-version": "GRPC", alb + "success-codes": "0-99"}, NeedsTLS: true, Caveat: grpcOnly}
	return &p
}

// Table lists the known routers. The generic router has to come first.
//
// A release served the routers from aks-nginx on with the generic profile. Their backends therefore have a Caveat where others
// have Cannot or NeedsTLS, which would make a running workspace Failed.
var Table = []Router{{
	Name: Generic,
	// These are the annotations that Traefik, ingress-nginx and Cilium cannot do without. Each ignores those of the others.
	Ingress: &Profile{
		Remedies:    genericRemedies,
		Always:      join(ingressNGINXAlways, ciliumSharedBalancer),
		SmallBodies: ingressNGINXSmallBodies,
		Wildcard:    traefikLowestPriority,
		TLS:         Annotations{traefik + "router.tls": "true"},
		HTTPS: Backend{
			PortProtocol: https, Caveat: unknownRouter,
			OnRoute: Annotations{ingressNGINX + "backend-protocol": "HTTPS"}, OnService: Annotations{traefik + "service.serversscheme": "https"},
		},
		H2C: Backend{
			PortProtocol: h2c, Caveat: unknownRouter,
			OnRoute: Annotations{ingressNGINX + "backend-protocol": "GRPC"}, OnService: Annotations{traefik + "service.serversscheme": "h2c"},
		},
	},
	Gateway: &Profile{Remedies: genericRemedies, HTTPS: Backend{PortProtocol: https, Caveat: unknownRouter}, H2C: Backend{PortProtocol: h2c}},
	Route:   openShiftRoute,
}, {
	Name: "traefik",
	Ingress: &Profile{
		Controllers: []string{"traefik.io/"},
		AdminSets:   traefikAdminSets,
		Remedies:    traefikRemedies,
		Wildcard:    traefikLowestPriority,
		// Traefik uses spec.tls only as a source of certificates, so TLS has to be enabled by annotation.
		TLS:   Annotations{traefik + "router.tls": "true"},
		HTTPS: Backend{PortProtocol: https, OnService: Annotations{traefik + "service.serversscheme": "https"}, Caveat: traefikVerifies},
		H2C:   Backend{PortProtocol: h2c, OnService: Annotations{traefik + "service.serversscheme": "h2c"}},
	},
	Gateway: &Profile{
		Controllers: []string{"traefik.io/"},
		AdminSets:   traefikAdminSets,
		Remedies:    traefikRemedies,
		// The Service's annotations are for an older Ingress that keeps serving after a change of platform.
		HTTPS: Backend{PortProtocol: https, OnService: Annotations{traefik + "service.serversscheme": "https"}, Caveat: traefikVerifies},
		H2C:   Backend{PortProtocol: h2c, OnService: Annotations{traefik + "service.serversscheme": "h2c"}},
	},
}, {
	Name: "ingress-nginx",
	// ingress-nginx redirects HTTP to HTTPS and streams responses by default.
	Ingress: &Profile{
		Controllers: []string{"k8s.io/ingress-nginx"},
		AdminSets:   "in its ConfigMap, worker-shutdown-timeout (4 min)" + afterReload,
		Remedies:    ingressNGINXRemedies("raise worker-shutdown-timeout (4 min) in the router's ConfigMap"),
		Always:      ingressNGINXAlways,
		SmallBodies: ingressNGINXSmallBodies,
		HTTPS:       ingressNGINXHTTPS,
		H2C:         Backend{PortProtocol: h2c, OnRoute: Annotations{ingressNGINX + "backend-protocol": "GRPC"}, NeedsTLS: true, Caveat: grpcOnly},
	},
}, {
	Name: "nginx",
	Ingress: &Profile{
		Controllers: []string{"nginx.org/ingress-controller"},
		AdminSets:   "-report-ingress-status; and -wildcard-tls-secret, without which an Ingress that names no Secret gets no HTTPS",
		Remedies:    f5Remedies,
		Always: join(f5Buffers, Annotations{
			f5 + "proxy-read-timeout": IdleSeconds + "s", f5 + "proxy-send-timeout": IdleSeconds + "s",
			f5 + "websocket-services": Service, f5 + "client-max-body-size": "0", f5 + "proxy-buffering": "false",
		}),
		SmallBodies: Annotations{f5 + "client-max-body-size": smallBody},
		// This router allows one Ingress per host, so cert-manager has to add its challenge to ours.
		CertManager:        challengeInPlace,
		OwnCertificate:     IfConfigured,
		CertificateSetting: "-wildcard-tls-secret",
		HTTPS:              Backend{PortProtocol: https, OnRoute: Annotations{f5 + "ssl-services": Service}},
		H2C: Backend{
			PortProtocol: h2c, OnRoute: Annotations{f5 + "grpc-services": Service}, NeedsTLS: true,
			Caveat: "this router passes on gRPC only, and only if the admin has set http2 in its ConfigMap",
		},
	},
	Gateway: &Profile{
		Controllers: []string{"gateway.nginx.org/"},
		AdminSets:   "on the Gateway, " + fabricProxySettings + " for time-outs (60 s) and buffering, and " + fabricClientSettings,
		Remedies:    fabricRemedies,
		HTTPS:       Backend{Cannot: needsTLSPolicy},
		H2C:         Backend{Cannot: "it takes h2c on a GRPCRoute only"},
	},
}, {
	Name: "haproxy",
	// Two different ingress controllers are called HAProxy. Each ignores the other's annotations.
	Ingress: &Profile{
		Controllers: []string{"haproxy.org/ingress-controller", haproxyOther},
		AdminSets: "--publish-service; in its ConfigMap " + haproxyIdleTimeouts +
			"; and there timeout-stop (10 min) for HAProxy Ingress or hard-stop-after (30 min) for HAProxy Technologies' controller" + afterReload,
		Remedies: haproxyRemedies,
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
		AdminSets:   contourIdleTimeout,
		Remedies:    contourIngressRemedies,
		// Contour's time-out covers a whole response, and zero does not disable it.
		Always:         Annotations{contour + "response-timeout": "infinity", contour + "websocket-routes": "/"},
		TLS:            Annotations{"ingress.kubernetes.io/force-ssl-redirect": "true"},
		OwnCertificate: Never,
		HTTPS:          Backend{PortProtocol: https},
		H2C:            Backend{PortProtocol: h2c},
	},
	Gateway: &Profile{
		Controllers: []string{contour},
		AdminSets:   contourIdleTimeout,
		Remedies:    contourGatewayRemedies,
		HTTPS:       Backend{PortProtocol: https},
		H2C:         Backend{PortProtocol: h2c},
	},
}, {
	Name:  "openshift",
	Route: openShiftRoute,
	// OpenShift converts each Ingress to a Route, which has the same annotations and redirects HTTP to HTTPS.
	Ingress: &Profile{
		Controllers: []string{"openshift.io/ingress-to-route"},
		Remedies:    openShiftRemedies,
		Always:      openShiftTimeouts,
		// With a wildcard Route, the router would reject other namespaces' hosts under the suffix.
		ErrorPage:      true,
		OwnCertificate: ByEmptyEntry,
		HTTPS:          openShiftHTTPS,
		H2C:            openShiftH2C,
	},
}, {
	Name: "aws-alb",
	Ingress: albIngress(Profile{
		Controllers: []string{"ingress.k8s.aws/alb"},
		AdminSets:   "the annotation " + alb + "scheme (internal by default), and a certificate for the suffix in ACM",
		// Without a group, each Ingress gets its own load balancer.
		Always: Annotations{alb + "group.name": "workspace-routing"},
	}),
	Gateway: &Profile{
		Controllers: []string{"gateway.k8s.aws/alb"},
		AdminSets:   "--default-target-type=ip, the health checks, and " + albGatewayIdleTimeout,
		Remedies:    albGatewayRemedies,
		HTTPS:       Backend{Cannot: "it reaches an app over TLS only with a TargetGroupConfiguration, which the controller does not make"},
		H2C:         Backend{PortProtocol: h2c, NeedsTLS: true},
	},
}, {
	Name:    "eks-auto-mode",
	BasedOn: "aws-alb",
	Ingress: albIngress(Profile{
		Controllers: []string{"eks.amazonaws.com/alb"},
		// Auto Mode ignores the annotation group.name.
		BalancerPerRoute:    "set spec.group.name in the IngressClassParams that the IngressClass refers to",
		GroupsByClassParams: true,
		AdminSets:           "in the IngressClassParams, group.name and scheme; and a certificate for the suffix in ACM",
	}),
}, {
	Name: "gke",
	Ingress: &Profile{
		Controllers: []string{"k8s.io/ingress-gce"},
		Unusable:    "GKE's Ingress makes a load balancer with an address of its own for each endpoint, so no wildcard DNS record can lead to them",
	},
	Gateway: &Profile{
		Controllers:       []string{"networking.gke.io/gateway"},
		AdminSets:         "for each Service, " + gkeBackendPolicy + ", and a HealthCheckPolicy if an open app does not answer / with 200",
		Remedies:          gkeRemedies,
		RefusesTimeouts:   true,
		OmitsResolvedRefs: true,
		HTTPS:             Backend{PortProtocol: "HTTPS"},
		H2C:               Backend{Cannot: "it speaks HTTP/2 to an app over TLS only"},
	},
}, {
	Name: "envoy-gateway",
	Gateway: &Profile{
		Controllers: []string{"gateway.envoyproxy.io/"},
		Remedies:    envoyRemedies,
		HTTPS:       Backend{Cannot: needsTLSPolicy},
		H2C:         Backend{PortProtocol: h2c},
	},
}, {
	Name: "istio",
	Ingress: &Profile{
		Controllers: []string{"istio.io/ingress-controller"},
		Remedies:    istioRemedies,
		// Istio looks for an Ingress's TLS Secret in Istio's own namespace.
		OwnCertificate: Never,
		IgnoresSecrets: true,
		HTTP:           istioHTTP,
		HTTPS:          istioHTTPS,
		H2C:            Backend{PortProtocol: h2c},
	},
	Gateway: &Profile{
		Controllers: []string{"istio.io/", "openshift.io/gateway-controller"},
		Remedies:    istioRemedies,
		HTTP:        istioHTTP,
		HTTPS:       istioHTTPS,
		H2C:         Backend{PortProtocol: h2c},
	},
}, {
	Name:    "aks-nginx",
	BasedOn: "ingress-nginx",
	Ingress: &Profile{
		// The first is the add-on's default controller, and the second is for every further NginxIngressController.
		Controllers: []string{"webapprouting.kubernetes.azure.com/nginx", "approuting.kubernetes.azure.com/"},
		AdminSets:   "defaultSSLCertificate in the NginxIngressController, which has no field for worker-shutdown-timeout (4 min)" + afterReload,
		Remedies:    ingressNGINXRemedies("use a router of your own, because this one has no setting for worker-shutdown-timeout (4 min)"),
		Always:      ingressNGINXAlways,
		SmallBodies: ingressNGINXSmallBodies,
		HTTPS:       ingressNGINXHTTPS,
		H2C:         Backend{PortProtocol: h2c, OnRoute: Annotations{ingressNGINX + "backend-protocol": "GRPC"}, Caveat: "this router passes on gRPC only, and only if it ends TLS"},
	},
}, {
	Name: "cilium",
	// Cilium allows WebSockets, limits no body's size and redirects HTTP to HTTPS by default.
	Ingress: &Profile{
		Controllers: []string{"cilium.io/ingress-controller"},
		AdminSets:   ciliumIdleTimeout + "; and ingressController.defaultSecretName, without which an Ingress that names no Secret gets no HTTPS",
		Remedies:    ciliumIngressRemedies,
		// This time-out covers a whole response. Zero disables it.
		Always: join(ciliumSharedBalancer, Annotations{cilium + "request-timeout": "0s"}),
		// An Ingress of cert-manager's own would get another load balancer, to which the host does not lead.
		CertManager:        challengeInPlace,
		OwnCertificate:     IfConfigured,
		CertificateSetting: "ingressController.defaultSecretName",
		HTTPS:              Backend{PortProtocol: https, Caveat: "Cilium's Ingress speaks plain HTTP to every app"},
		H2C:                Backend{PortProtocol: h2c, Caveat: "Cilium's Ingress ignores the Service's appProtocol, so HTTP/2 may not reach the app"},
	},
	Gateway: &Profile{
		Controllers: []string{"io.cilium/gateway-controller"},
		AdminSets:   ciliumIdleTimeout,
		Remedies:    ciliumGatewayRemedies,
		HTTPS:       Backend{PortProtocol: https, Caveat: routerNeedsTLSPolicy},
		H2C:         Backend{PortProtocol: h2c, Caveat: "Cilium speaks h2c only if the admin has set gatewayAPI.enableAppProtocol"},
	},
}, {
	Name: "kgateway",
	Gateway: &Profile{
		Controllers: []string{"kgateway.dev/kgateway"},
		AdminSets:   kgatewayIdleTimeout,
		Remedies:    kgatewayRemedies,
		// kgateway allows WebSockets on the routes to such a port, and still passes on plain requests.
		HTTP:  Backend{PortProtocol: "kubernetes.io/ws"},
		HTTPS: Backend{PortProtocol: https, Caveat: routerNeedsTLSPolicy},
		H2C:   Backend{PortProtocol: h2c},
	},
}, {
	Name: "azure-alb",
	Ingress: &Profile{
		Controllers: []string{azureALB},
		// Each Ingress needs a frontend of its own, and a gateway has at most five.
		BalancerPerRoute: useAzureGateway,
		Remedies:         azureIngressRemedies,
		HTTPS:            Backend{PortProtocol: https, Caveat: "this router reaches an app over TLS only with an IngressExtension, which the controller does not make"},
		H2C:              azureH2C,
	},
	Gateway: &Profile{
		Controllers: []string{azureALB},
		AdminSets:   azureRoutePolicy + "; and a HealthCheckPolicy if an open app does not answer / with 200",
		Remedies:    azureGatewayRemedies,
		HTTPS:       Backend{PortProtocol: https, Caveat: routerNeedsTLSPolicy},
		H2C:         azureH2C,
	},
}}
