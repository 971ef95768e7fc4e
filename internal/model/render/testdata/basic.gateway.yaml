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
--- # *v1.HTTPRoute
metadata:
  annotations:
    workspacerouting.io/endpoint-name: ide
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-w6ht2wtm
  namespace: team-a
spec:
  hostnames:
  - shop-ide-bnhlfycthrqju.apps.example.com
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: gateway
    namespace: infra
    sectionName: https
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: shop-axelg4zr
      port: 3100
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
    timeouts:
      request: 0s
status:
  parents: null
--- # pod additions
null
