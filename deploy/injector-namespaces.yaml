# Generated from config/injector-namespaces by make generate. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
rules:
- apiGroups:
  - ""
  resourceNames:
  - workspace-routing
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - workspace-routing-injector
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector
rules:
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceroutings
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - limitranges
  verbs:
  - list
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - workspace-routing-injector
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gateways
  - gatewayclasses
  verbs:
  - get
- apiGroups:
  - config.openshift.io
  resourceNames:
  - cluster
  resources:
  - ingresses
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector-openshift
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing-injector
subjects:
- kind: ServiceAccount
  name: workspace-routing-injector
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-injector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-injector
subjects:
- kind: ServiceAccount
  name: workspace-routing-injector
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-injector-openshift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-injector-openshift
subjects:
- kind: ServiceAccount
  name: workspace-routing-injector
  namespace: workspace-routing
---
apiVersion: v1
kind: Secret
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
spec:
  ports:
  - appProtocol: https
    name: https
    port: 443
    targetPort: https
  selector:
    app.kubernetes.io/name: workspace-routing-injector
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: workspace-routing-injector
  name: workspace-routing-injector
  namespace: workspace-routing
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-injector
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        workspacerouting.io/rbac-digest: a70c6966503a2e090bd1d96b149950fe5492b20848f18348cc9e391262a437cb
      labels:
        app.kubernetes.io/name: workspace-routing-injector
    spec:
      containers:
      - args:
        - injector
        image: workspace-routing:dev
        imagePullPolicy: IfNotPresent
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        name: injector
        ports:
        - containerPort: 9443
          name: https
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: workspace-routing-injector
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: workspace-routing-injector
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-injector
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: workspace-routing-injector
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: workspace-routing-injector
      namespace: workspace-routing
  failurePolicy: Fail
  matchConditions:
  - expression: request.namespace != 'workspace-routing'
    name: not-our-namespace
  name: inject.workspacerouting.io
  objectSelector:
    matchLabels:
      workspacerouting.io/inject: "true"
  reinvocationPolicy: Never
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
