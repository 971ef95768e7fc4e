# endpoint "tls": this router reaches an app over TLS only with a BackendTLSPolicy, which the controller does not make
--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team
spec:
  ports:
  - appProtocol: kubernetes.io/ws
    name: login-proxy
    port: 14180
    protocol: TCP
    targetPort: login-proxy
  - appProtocol: kubernetes.io/h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  - appProtocol: kubernetes.io/ws
    name: tcp-8080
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
--- # *v1.HTTPRoute
metadata:
  annotations:
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/protected: "true"
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-x2opkzam
  namespace: team
spec:
  hostnames:
  - shop-ide-tbfyyok3dw6st.apps.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: gateway
    namespace: infra
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: shop-axelg4zr
      port: 14180
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
    timeouts:
      request: 0s
status:
  parents: null
--- # *v1.HTTPRoute
metadata:
  annotations:
    workspacerouting.io/endpoint-name: web
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-web-aojoqphb
  namespace: team
spec:
  hostnames:
  - shop-web-ig37sqbq47t3g.apps.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: gateway
    namespace: infra
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: shop-axelg4zr
      port: 8080
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
    timeouts:
      request: 0s
status:
  parents: null
--- # *v1.HTTPRoute
metadata:
  annotations:
    workspacerouting.io/endpoint-name: grpc
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-grpc-ol4c7dcz
  namespace: team
spec:
  hostnames:
  - shop-grpc-ea5cvyecx4ofv.apps.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: gateway
    namespace: infra
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: shop-h2c-ur74qui3
      port: 50051
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
    timeouts:
      request: 0s
status:
  parents: null
--- # *v1.HTTPRoute
metadata:
  annotations:
    workspacerouting.io/endpoint-name: tls
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-tls-yis2d6mv
  namespace: team
spec:
  hostnames:
  - shop-tls-in6s3hzouidsu.apps.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: gateway
    namespace: infra
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: shop-https-ltgipufd
      port: 8443
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
    timeouts:
      request: 0s
status:
  parents: null
