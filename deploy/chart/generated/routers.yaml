# Generated from internal/router by make generate. Do not edit.
moving:
- alb.ingress.kubernetes.io/group.name
- ingress.cilium.io/loadbalancer-mode
platforms:
  gateway:
    aws-alb:
      controllers:
      - gateway.k8s.aws/alb
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    azure-alb:
      controllers:
      - alb.networking.azure.io/
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    cilium:
      controllers:
      - io.cilium/gateway-controller
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    contour:
      controllers:
      - projectcontour.io/
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    envoy-gateway:
      controllers:
      - gateway.envoyproxy.io/
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    generic:
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    gke:
      controllers:
      - networking.gke.io/gateway
      modes:
        cert-manager: {}
        external: {}
        router: {}
    istio:
      controllers:
      - istio.io/
      - openshift.io/gateway-controller
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    kgateway:
      controllers:
      - kgateway.dev/kgateway
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    nginx:
      controllers:
      - gateway.nginx.org/
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
    traefik:
      controllers:
      - traefik.io/
      modes:
        cert-manager:
          timeouts:
            request: 0s
        external:
          timeouts:
            request: 0s
        router:
          timeouts:
            request: 0s
  ingress:
    aks-nginx:
      controllers:
      - webapprouting.kubernetes.azure.com/nginx
      - approuting.kubernetes.azure.com/
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
        router:
          annotations:
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
          tls:
          - hosts:
            - HOST
      smallBodies:
        nginx.ingress.kubernetes.io/proxy-body-size: 128k
    aws-alb:
      controllers:
      - ingress.k8s.aws/alb
      modes:
        cert-manager:
          annotations:
            alb.ingress.kubernetes.io/group.name: workspace-routing
            alb.ingress.kubernetes.io/healthcheck-path: /.workspace-routing/healthz
            alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":80},{"HTTPS":HTTPS_PORT}]'
            alb.ingress.kubernetes.io/ssl-redirect: HTTPS_PORT
            alb.ingress.kubernetes.io/success-codes: 200-499
            alb.ingress.kubernetes.io/target-type: ip
            cert-manager.io/cluster-issuer: ISSUER
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            alb.ingress.kubernetes.io/group.name: workspace-routing
            alb.ingress.kubernetes.io/healthcheck-path: /.workspace-routing/healthz
            alb.ingress.kubernetes.io/success-codes: 200-499
            alb.ingress.kubernetes.io/target-type: ip
        router:
          annotations:
            alb.ingress.kubernetes.io/group.name: workspace-routing
            alb.ingress.kubernetes.io/healthcheck-path: /.workspace-routing/healthz
            alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":80},{"HTTPS":HTTPS_PORT}]'
            alb.ingress.kubernetes.io/ssl-redirect: HTTPS_PORT
            alb.ingress.kubernetes.io/success-codes: 200-499
            alb.ingress.kubernetes.io/target-type: ip
          tls:
          - hosts:
            - HOST
      wildcard:
        alb.ingress.kubernetes.io/group.order: "1000"
    azure-alb:
      controllers:
      - alb.networking.azure.io/
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external: {}
        router:
          tls:
          - hosts:
            - HOST
    cilium:
      controllers:
      - cilium.io/ingress-controller
      modes:
        cert-manager:
          annotations:
            acme.cert-manager.io/http01-edit-in-place: "true"
            cert-manager.io/cluster-issuer: ISSUER
            ingress.cilium.io/loadbalancer-mode: shared
            ingress.cilium.io/request-timeout: 0s
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            ingress.cilium.io/loadbalancer-mode: shared
            ingress.cilium.io/request-timeout: 0s
        router:
          annotations:
            ingress.cilium.io/loadbalancer-mode: shared
            ingress.cilium.io/request-timeout: 0s
          tls:
          - hosts:
            - HOST
    contour:
      controllers:
      - projectcontour.io/
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
            ingress.kubernetes.io/force-ssl-redirect: "true"
            projectcontour.io/response-timeout: infinity
            projectcontour.io/websocket-routes: /
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            projectcontour.io/response-timeout: infinity
            projectcontour.io/websocket-routes: /
        router:
          annotations:
            ingress.kubernetes.io/force-ssl-redirect: "true"
            projectcontour.io/response-timeout: infinity
            projectcontour.io/websocket-routes: /
          tls:
          - hosts:
            - HOST
    eks-auto-mode:
      controllers:
      - eks.amazonaws.com/alb
      modes:
        cert-manager:
          annotations:
            alb.ingress.kubernetes.io/healthcheck-path: /.workspace-routing/healthz
            alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":80},{"HTTPS":HTTPS_PORT}]'
            alb.ingress.kubernetes.io/ssl-redirect: HTTPS_PORT
            alb.ingress.kubernetes.io/success-codes: 200-499
            alb.ingress.kubernetes.io/target-type: ip
            cert-manager.io/cluster-issuer: ISSUER
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            alb.ingress.kubernetes.io/healthcheck-path: /.workspace-routing/healthz
            alb.ingress.kubernetes.io/success-codes: 200-499
            alb.ingress.kubernetes.io/target-type: ip
        router:
          annotations:
            alb.ingress.kubernetes.io/healthcheck-path: /.workspace-routing/healthz
            alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":80},{"HTTPS":HTTPS_PORT}]'
            alb.ingress.kubernetes.io/ssl-redirect: HTTPS_PORT
            alb.ingress.kubernetes.io/success-codes: 200-499
            alb.ingress.kubernetes.io/target-type: ip
          tls:
          - hosts:
            - HOST
      wildcard:
        alb.ingress.kubernetes.io/group.order: "1000"
    generic:
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
            ingress.cilium.io/loadbalancer-mode: shared
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
            traefik.ingress.kubernetes.io/router.tls: "true"
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            ingress.cilium.io/loadbalancer-mode: shared
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
        router:
          annotations:
            ingress.cilium.io/loadbalancer-mode: shared
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
            traefik.ingress.kubernetes.io/router.tls: "true"
          tls:
          - hosts:
            - HOST
      smallBodies:
        nginx.ingress.kubernetes.io/proxy-body-size: 128k
      wildcard:
        traefik.ingress.kubernetes.io/router.priority: "1"
    gke:
      controllers:
      - k8s.io/ingress-gce
      unusable: GKE's Ingress makes a load balancer with an address of its own for
        each endpoint, so no wildcard DNS record can lead to them
    haproxy:
      controllers:
      - haproxy.org/ingress-controller
      - haproxy-ingress.github.io/
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
            haproxy.org/ssl-redirect-port: HTTPS_PORT
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external: {}
        router:
          annotations:
            haproxy.org/ssl-redirect-port: HTTPS_PORT
          tls:
          - hosts:
            - HOST
    ingress-nginx:
      controllers:
      - k8s.io/ingress-nginx
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
        router:
          annotations:
            nginx.ingress.kubernetes.io/proxy-buffering: "off"
            nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
          tls:
          - hosts:
            - HOST
      smallBodies:
        nginx.ingress.kubernetes.io/proxy-body-size: 128k
    istio:
      controllers:
      - istio.io/ingress-controller
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external: {}
        router:
          tls:
          - hosts:
            - HOST
    nginx:
      controllers:
      - nginx.org/ingress-controller
      modes:
        cert-manager:
          annotations:
            acme.cert-manager.io/http01-edit-in-place: "true"
            cert-manager.io/cluster-issuer: ISSUER
            nginx.org/proxy-buffering: "false"
            nginx.org/websocket-services: workspace-routing-login
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external:
          annotations:
            nginx.org/proxy-buffering: "false"
            nginx.org/websocket-services: workspace-routing-login
        router:
          annotations:
            nginx.org/proxy-buffering: "false"
            nginx.org/websocket-services: workspace-routing-login
          tls:
          - hosts:
            - HOST
      smallBodies:
        nginx.org/client-max-body-size: 128k
    openshift:
      controllers:
      - openshift.io/ingress-to-route
      errorPage: true
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external: {}
        router:
          tls:
          - {}
    traefik:
      controllers:
      - traefik.io/
      modes:
        cert-manager:
          annotations:
            cert-manager.io/cluster-issuer: ISSUER
            traefik.ingress.kubernetes.io/router.tls: "true"
          tls:
          - hosts:
            - HOST
            secretName: workspace-routing-login-tls
        external: {}
        router:
          annotations:
            traefik.ingress.kubernetes.io/router.tls: "true"
          tls:
          - hosts:
            - HOST
      wildcard:
        traefik.ingress.kubernetes.io/router.priority: "1"
