# endpoint "grpc": the router offers HTTP/2, which gRPC needs, only if it is switched on and the Route has a certificate of its own
# endpoint "tls": router generic cannot serve appProtocol https: it trusts only the cluster's own CA for an app's certificate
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
  - appProtocol: h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  - name: tcp-8080
    port: 8080
    protocol: TCP
    targetPort: 8080
  - name: tcp-8443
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
  - appProtocol: h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Route
metadata:
  annotations:
    haproxy.router.openshift.io/timeout: 7200s
    haproxy.router.openshift.io/timeout-tunnel: 7200s
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/managed-annotations: haproxy.router.openshift.io/timeout,haproxy.router.openshift.io/timeout-tunnel
    workspacerouting.io/protected: "true"
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-srhgftqu
  namespace: team
spec:
  host: shop-ide-tbfyyok3dw6st.apps.example.com
  path: /
  port:
    targetPort: login-proxy
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: shop-axelg4zr
    weight: 100
  wildcardPolicy: None
status: {}
--- # *v1.Route
metadata:
  annotations:
    haproxy.router.openshift.io/timeout: 7200s
    haproxy.router.openshift.io/timeout-tunnel: 7200s
    workspacerouting.io/endpoint-name: web
    workspacerouting.io/managed-annotations: haproxy.router.openshift.io/timeout,haproxy.router.openshift.io/timeout-tunnel
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-web-r6ofonyz
  namespace: team
spec:
  host: shop-web-ig37sqbq47t3g.apps.example.com
  path: /
  port:
    targetPort: tcp-8080
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: shop-axelg4zr
    weight: 100
  wildcardPolicy: None
status: {}
--- # *v1.Route
metadata:
  annotations:
    haproxy.router.openshift.io/timeout: 7200s
    haproxy.router.openshift.io/timeout-tunnel: 7200s
    workspacerouting.io/endpoint-name: grpc
    workspacerouting.io/managed-annotations: haproxy.router.openshift.io/timeout,haproxy.router.openshift.io/timeout-tunnel
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-grpc-whhjyqap
  namespace: team
spec:
  host: shop-grpc-ea5cvyecx4ofv.apps.example.com
  path: /
  port:
    targetPort: tcp-50051
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: shop-h2c-ur74qui3
    weight: 100
  wildcardPolicy: None
status: {}
