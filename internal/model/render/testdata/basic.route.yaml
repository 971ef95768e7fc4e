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
--- # *v1.Route
metadata:
  annotations:
    haproxy.router.openshift.io/timeout: 3600s
    haproxy.router.openshift.io/timeout-tunnel: 3600s
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/managed-annotations: haproxy.router.openshift.io/timeout,haproxy.router.openshift.io/timeout-tunnel
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-bpj2l4s6
  namespace: team-a
spec:
  host: shop-ide-bnhlfycthrqju.apps.example.com
  path: /
  port:
    targetPort: tcp-3100
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: shop-axelg4zr
    weight: 100
  wildcardPolicy: None
status: {}
--- # pod additions
null
