# Failed: endpoint "ide": not exposed: class openshift-oauth needs reencrypt Routes: cluster.routing.platform route with cluster.routing.tls router
--- # *v1.NetworkPolicy
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-login-o5t3efxe
  namespace: team-a
spec:
  ingress:
  - ports:
    - port: 14180
      protocol: TCP
    - port: 5432
      protocol: TCP
  podSelector:
    matchLabels:
      app: shop
  policyTypes:
  - Ingress
--- # *v1.Secret
data:
  login-v6zduosy: null
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-login-o5t3efxe
  namespace: team-a
--- # *v1.Role
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-open-ide-xugv3apc
  namespace: team-a
rules:
- apiGroups:
  - workspacerouting.io
  resourceNames:
  - shop-open-ide-xugv3apc
  resources:
  - workspaceendpoints
  verbs:
  - open
--- # *v1.RoleBinding
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-open-ide-xugv3apc
  namespace: team-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: shop-open-ide-xugv3apc
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: ana@example.com
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: team
--- # *v1.Service
metadata:
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: shop-serving-cert-kuzfkvvy
    workspacerouting.io/managed-annotations: service.beta.openshift.io/serving-cert-secret-name
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team-a
spec:
  ports:
  - name: login-v6zduosy
    port: 14180
    protocol: TCP
    targetPort: login-v6zduosy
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
--- # pod additions
containers:
- args:
  - --provider=openshift
  - --openshift-service-account=shop-sa
  - --openshift-sar={"namespace":"team-a","verb":"open","resourceAPIGroup":"workspacerouting.io","resource":"workspaceendpoints","resourceName":"shop-open-ide-xugv3apc"}
  - --https-address=:14180
  - --http-address=127.0.0.1:14181
  - --upstream=http://127.0.0.1:3100
  - --tls-cert=/var/serving-cert/tls.crt
  - --tls-key=/var/serving-cert/tls.key
  - --cookie-secret-file=/var/run/workspace-routing/login-v6zduosy
  - --cookie-expire=8h
  - --pass-basic-auth=false
  - --skip-provider-button
  - --upstream-timeout=1h0m0s
  image: quay.io/openshift/origin-oauth-proxy:4.22
  imagePullPolicy: IfNotPresent
  name: workspace-routing-login-v6zduosy
  ports:
  - containerPort: 14180
    name: login-v6zduosy
    protocol: TCP
  resources:
    limits:
      cpu: 500m
      memory: 128Mi
    requests:
      cpu: 50m
      memory: 32Mi
  securityContext:
    allowPrivilegeEscalation: false
    capabilities:
      drop:
      - ALL
    readOnlyRootFilesystem: true
    runAsNonRoot: true
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: FallbackToLogsOnError
  volumeMounts:
  - mountPath: /var/run/workspace-routing
    name: workspace-routing-login
    readOnly: true
  - mountPath: /var/serving-cert
    name: workspace-routing-serving-cert
    readOnly: true
serviceAccountAnnotations:
  serviceaccounts.openshift.io/oauth-redirecturi.workspace-p3e3npmz: https://shop-ide-bnhlfycthrqju.apps.example.com
volumes:
- name: workspace-routing-login
  secret:
    defaultMode: 420
    secretName: shop-login-o5t3efxe
- name: workspace-routing-serving-cert
  secret:
    defaultMode: 420
    secretName: shop-serving-cert-kuzfkvvy
