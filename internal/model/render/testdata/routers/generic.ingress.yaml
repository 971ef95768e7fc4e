# endpoint "grpc": the router is not one that the controller knows, and may not pass this protocol on
# endpoint "tls": the router is not one that the controller knows, and may not pass this protocol on
--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team
spec:
  ports:
  - name: login-proxy
    port: 14180
    protocol: TCP
    targetPort: login-proxy
  - appProtocol: kubernetes.io/h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  - name: tcp-8080
    port: 8080
    protocol: TCP
    targetPort: 8080
  - appProtocol: https
    name: tcp-8443
    port: 8443
    protocol: TCP
    targetPort: 8443
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Service
metadata:
  annotations:
    traefik.ingress.kubernetes.io/service.serversscheme: h2c
    workspacerouting.io/managed-annotations: traefik.ingress.kubernetes.io/service.serversscheme
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-h2c-ur74qui3
  namespace: team
spec:
  ports:
  - appProtocol: kubernetes.io/h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Service
metadata:
  annotations:
    traefik.ingress.kubernetes.io/service.serversscheme: https
    workspacerouting.io/managed-annotations: traefik.ingress.kubernetes.io/service.serversscheme
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-https-ltgipufd
  namespace: team
spec:
  ports:
  - appProtocol: https
    name: tcp-8443
    port: 8443
    protocol: TCP
    targetPort: 8443
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    ingress.cilium.io/loadbalancer-mode: shared
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 32k
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffers-number: "4"
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 64k
    nginx.ingress.kubernetes.io/proxy-read-timeout: "7200"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "7200"
    traefik.ingress.kubernetes.io/router.tls: "true"
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/managed-annotations: ingress.cilium.io/loadbalancer-mode,nginx.ingress.kubernetes.io/proxy-body-size,nginx.ingress.kubernetes.io/proxy-buffer-size,nginx.ingress.kubernetes.io/proxy-buffering,nginx.ingress.kubernetes.io/proxy-buffers-number,nginx.ingress.kubernetes.io/proxy-busy-buffers-size,nginx.ingress.kubernetes.io/proxy-read-timeout,nginx.ingress.kubernetes.io/proxy-request-buffering,nginx.ingress.kubernetes.io/proxy-send-timeout,traefik.ingress.kubernetes.io/router.tls
    workspacerouting.io/protected: "true"
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-w5xoe36t
  namespace: team
spec:
  rules:
  - host: shop-ide-tbfyyok3dw6st.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-axelg4zr
            port:
              number: 14180
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-ide-tbfyyok3dw6st.apps.example.com
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    ingress.cilium.io/loadbalancer-mode: shared
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 32k
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffers-number: "4"
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 64k
    nginx.ingress.kubernetes.io/proxy-read-timeout: "7200"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "7200"
    traefik.ingress.kubernetes.io/router.tls: "true"
    workspacerouting.io/endpoint-name: web
    workspacerouting.io/managed-annotations: ingress.cilium.io/loadbalancer-mode,nginx.ingress.kubernetes.io/proxy-body-size,nginx.ingress.kubernetes.io/proxy-buffer-size,nginx.ingress.kubernetes.io/proxy-buffering,nginx.ingress.kubernetes.io/proxy-buffers-number,nginx.ingress.kubernetes.io/proxy-busy-buffers-size,nginx.ingress.kubernetes.io/proxy-read-timeout,nginx.ingress.kubernetes.io/proxy-request-buffering,nginx.ingress.kubernetes.io/proxy-send-timeout,traefik.ingress.kubernetes.io/router.tls
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-web-luf5oiky
  namespace: team
spec:
  rules:
  - host: shop-web-ig37sqbq47t3g.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-axelg4zr
            port:
              number: 8080
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-web-ig37sqbq47t3g.apps.example.com
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    ingress.cilium.io/loadbalancer-mode: shared
    nginx.ingress.kubernetes.io/backend-protocol: GRPC
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 32k
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffers-number: "4"
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 64k
    nginx.ingress.kubernetes.io/proxy-read-timeout: "7200"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "7200"
    traefik.ingress.kubernetes.io/router.tls: "true"
    workspacerouting.io/endpoint-name: grpc
    workspacerouting.io/managed-annotations: ingress.cilium.io/loadbalancer-mode,nginx.ingress.kubernetes.io/backend-protocol,nginx.ingress.kubernetes.io/proxy-body-size,nginx.ingress.kubernetes.io/proxy-buffer-size,nginx.ingress.kubernetes.io/proxy-buffering,nginx.ingress.kubernetes.io/proxy-buffers-number,nginx.ingress.kubernetes.io/proxy-busy-buffers-size,nginx.ingress.kubernetes.io/proxy-read-timeout,nginx.ingress.kubernetes.io/proxy-request-buffering,nginx.ingress.kubernetes.io/proxy-send-timeout,traefik.ingress.kubernetes.io/router.tls
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-grpc-fexitm5s
  namespace: team
spec:
  rules:
  - host: shop-grpc-ea5cvyecx4ofv.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-h2c-ur74qui3
            port:
              number: 50051
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-grpc-ea5cvyecx4ofv.apps.example.com
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    ingress.cilium.io/loadbalancer-mode: shared
    nginx.ingress.kubernetes.io/backend-protocol: HTTPS
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 32k
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffers-number: "4"
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 64k
    nginx.ingress.kubernetes.io/proxy-read-timeout: "7200"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "7200"
    traefik.ingress.kubernetes.io/router.tls: "true"
    workspacerouting.io/endpoint-name: tls
    workspacerouting.io/managed-annotations: ingress.cilium.io/loadbalancer-mode,nginx.ingress.kubernetes.io/backend-protocol,nginx.ingress.kubernetes.io/proxy-body-size,nginx.ingress.kubernetes.io/proxy-buffer-size,nginx.ingress.kubernetes.io/proxy-buffering,nginx.ingress.kubernetes.io/proxy-buffers-number,nginx.ingress.kubernetes.io/proxy-busy-buffers-size,nginx.ingress.kubernetes.io/proxy-read-timeout,nginx.ingress.kubernetes.io/proxy-request-buffering,nginx.ingress.kubernetes.io/proxy-send-timeout,traefik.ingress.kubernetes.io/router.tls
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-tls-52flopjy
  namespace: team
spec:
  rules:
  - host: shop-tls-in6s3hzouidsu.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-https-ltgipufd
            port:
              number: 8443
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-tls-in6s3hzouidsu.apps.example.com
status:
  loadBalancer: {}
