--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team-a
spec:
  ports:
  - name: tcp-3100
    port: 3100
    protocol: TCP
    targetPort: 3100
  - name: tcp-5432
    port: 5432
    protocol: TCP
    targetPort: 5432
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Service
metadata:
  annotations:
    workspacerouting.io/endpoint-name: db
    workspacerouting.io/managed-annotations: workspacerouting.io/endpoint-name
  labels:
    workspacerouting.io/workspace-id: shop
  name: db
  namespace: team-a
spec:
  ports:
  - name: tcp-5432
    port: 5432
    protocol: TCP
    targetPort: 5432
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
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    traefik.ingress.kubernetes.io/router.tls: "true"
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/managed-annotations: ingress.cilium.io/loadbalancer-mode,nginx.ingress.kubernetes.io/proxy-body-size,nginx.ingress.kubernetes.io/proxy-buffer-size,nginx.ingress.kubernetes.io/proxy-buffering,nginx.ingress.kubernetes.io/proxy-buffers-number,nginx.ingress.kubernetes.io/proxy-busy-buffers-size,nginx.ingress.kubernetes.io/proxy-read-timeout,nginx.ingress.kubernetes.io/proxy-request-buffering,nginx.ingress.kubernetes.io/proxy-send-timeout,traefik.ingress.kubernetes.io/router.tls
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-ex46hvef
  namespace: team-a
spec:
  rules:
  - host: shop-ide-bnhlfycthrqju.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-axelg4zr
            port:
              number: 3100
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-ide-bnhlfycthrqju.apps.example.com
status:
  loadBalancer: {}
--- # pod additions
null
