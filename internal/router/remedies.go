package router

// These are the parts of the table that doctor prints. A setting that both AdminSets and Remedies name is written once.
const (
	// The admin or an endpoint can override any annotation of a profile, so that is the first thing to check where a profile has one.
	overridden = "check that neither cluster.routing.annotations nor the endpoint overrides "
	raiseIdle  = "raise cluster.routing.idle_timeout, and " + overridden
	// Every HTTPRoute has the field, but supporting it is optional for a Gateway.
	honourTimeouts = "check that the Gateway's version supports timeouts.request on an HTTPRoute"
	afterReload    = ", after which a reload closes every WebSocket and tunnel"
	// A router that reloads closes connections whether or not they are idle, and doctor cannot tell the two causes apart.
	orReload = "; if a workspace started or stopped during the test, "

	traefikReadTimeout    = "transport.respondingTimeouts.readTimeout (60 s for a whole upload)"
	fabricProxySettings   = "a ProxySettingsPolicy"
	fabricClientSettings  = "a ClientSettingsPolicy with body.maxSize (1 MB)"
	haproxyIdleTimeouts   = "timeout-client (50 s), and for HAProxy Technologies' controller timeout-tunnel (1 h)"
	contourIdleTimeout    = "timeouts.stream-idle-timeout (5 min) in Contour's config"
	albGatewayIdleTimeout = "idle_timeout.timeout_seconds (60 s) in the Gateway's LoadBalancerConfiguration"
	gkeBackendPolicy      = "a GCPBackendPolicy with a longer timeoutSec (30 s)"
	ciliumIdleTimeout     = "envoy.streamIdleTimeoutDurationSeconds (300) in Cilium's Helm values"
	kgatewayPolicy        = "the Gateway's ListenerPolicy or HTTPListenerPolicy"
	kgatewayIdleTimeout   = "streamIdleTimeout (5 min) in " + kgatewayPolicy
	azureRoutePolicy      = "ALB Controller 1.11.1 or later, or else for each HTTPRoute a RoutePolicy with routeTimeout 0s (60 s for a whole response)"
	useAzureGateway       = "set cluster.routing.platform to gateway, with gateway.parent for a Gateway of class azure-alb-external"
)

func ingressNGINXRemedies(forReloads string) Remedies {
	return Remedies{
		WebSockets:      "remove the annotation " + ingressNGINX + "connection-proxy-header, and leave proxy-http-version at 1.1",
		Uploads:         overridden + ingressNGINX + `proxy-body-size: "0"`,
		Streams:         overridden + ingressNGINX + `proxy-buffering: "off"`,
		IdleConnections: raiseIdle + ingressNGINX + "proxy-read-timeout or proxy-send-timeout" + orReload + forReloads,
	}
}

var (
	genericRemedies = Remedies{
		WebSockets:      "allow WebSocket upgrades on the router, or name its profile in cluster.routing.router",
		Uploads:         "lift the router's limit on the size of a request's body, or name its profile in cluster.routing.router",
		Streams:         "switch off the router's buffering of responses and its limit on their duration, or name its profile in cluster.routing.router",
		IdleConnections: "raise the router's idle time-out, or name its profile in cluster.routing.router",
	}
	traefikRemedies = Remedies{
		Uploads: "raise the entry point's " + traefikReadTimeout + ", and remove any buffering middleware with maxRequestBodyBytes",
		Streams: "remove any buffering middleware from the entry point and the route, and leave transport.respondingTimeouts.writeTimeout at 0",
	}
	f5Remedies = Remedies{
		WebSockets:      overridden + f5 + "websocket-services, which has to name the route's Service, and that no custom template drops the Upgrade header",
		Uploads:         overridden + f5 + `client-max-body-size: "0"`,
		Streams:         overridden + f5 + `proxy-buffering: "false"`,
		IdleConnections: raiseIdle + f5 + "proxy-read-timeout or proxy-send-timeout",
	}
	fabricRemedies = Remedies{
		Uploads:         "attach to the Gateway " + fabricClientSettings + " set to 0",
		Streams:         "attach to the Gateway " + fabricProxySettings + " with buffering.disable",
		IdleConnections: "attach to the Gateway " + fabricProxySettings + " with a longer timeout.read and timeout.send (60 s)",
	}
	haproxyRemedies = Remedies{
		Uploads: "remove proxy-body-size from HAProxy Ingress's ConfigMap and from the route's annotations",
		Streams: raiseIdle + "timeout-server",
		IdleConnections: "raise in the router's ConfigMap " + haproxyIdleTimeouts + "; or " + raiseIdle + "timeout-server or timeout-tunnel" +
			orReload + "raise timeout-stop (10 min) or hard-stop-after (30 min) in that ConfigMap",
	}
	contourIngressRemedies = Remedies{
		WebSockets:      overridden + contour + "websocket-routes: /",
		Streams:         overridden + contour + "response-timeout: infinity",
		IdleConnections: "raise " + contourIdleTimeout,
	}
	contourGatewayRemedies = Remedies{Streams: honourTimeouts, IdleConnections: "raise " + contourIdleTimeout}
	openShiftRemedies      = Remedies{
		Streams:         raiseIdle + openShift + "timeout",
		IdleConnections: raiseIdle + openShift + "timeout-tunnel or timeout",
	}
	albIngressRemedies = Remedies{
		WebSockets:      "check that the route has no annotation " + alb + "backend-protocol-version other than HTTP1",
		Uploads:         "check the size rules of any AWS WAF web ACL on the load balancer",
		IdleConnections: raiseIdle + "idle_timeout.timeout_seconds (at most 4000) in " + alb + "load-balancer-attributes; IngressClassParams override it too",
	}
	albGatewayRemedies = Remedies{Uploads: albIngressRemedies.Uploads, IdleConnections: "raise " + albGatewayIdleTimeout}
	gkeRemedies        = Remedies{Streams: "give the Service " + gkeBackendPolicy, IdleConnections: "give the Service " + gkeBackendPolicy}
	envoyRemedies      = Remedies{
		WebSockets:      "add websocket to httpUpgrade in any BackendTrafficPolicy that has that list",
		Uploads:         "remove requestBuffer from the BackendTrafficPolicy",
		Streams:         "remove timeout.http.maxStreamDuration from the BackendTrafficPolicy",
		IdleConnections: "raise timeout.http.streamIdleTimeout in the Gateway's ClientTrafficPolicy",
	}
	istioRemedies = Remedies{
		Uploads:         "remove any EnvoyFilter that buffers requests on the gateway",
		IdleConnections: "check whether an EnvoyFilter sets stream_idle_timeout on the gateway",
	}
	ciliumIngressRemedies = Remedies{Streams: overridden + cilium + "request-timeout: 0s", IdleConnections: "raise " + ciliumIdleTimeout}
	ciliumGatewayRemedies = Remedies{Streams: honourTimeouts, IdleConnections: "raise " + ciliumIdleTimeout}
	kgatewayRemedies      = Remedies{
		WebSockets:      "run kgateway 2.1 or later, and add websocket to upgradeConfig.enabledUpgrades in " + kgatewayPolicy,
		Uploads:         "remove buffer.maxRequestSize from the TrafficPolicy",
		Streams:         honourTimeouts,
		IdleConnections: "raise " + kgatewayIdleTimeout,
	}
	azureIngressRemedies = Remedies{WebSockets: useAzureGateway, Streams: useAzureGateway}
	azureGatewayRemedies = Remedies{
		Uploads: "check the size limits of any WebApplicationFirewallPolicy on the Gateway",
		Streams: "use " + azureRoutePolicy,
		// The gateway closes a stream that has been idle for five minutes, and has no setting for that.
		IdleConnections: "use another router, unless the app can send something at least every 5 minutes, this gateway's fixed idle time-out",
	}
)
