# Generated from config/login-openshift by make generate. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    serviceaccounts.openshift.io/oauth-redirecturi.login: https://workspaces.apps.example.com/callback
  name: workspace-routing-login
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
rules:
- apiGroups:
  - ""
  resourceNames:
  - workspace-routing
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceblocks
  verbs:
  - list
  - watch
- apiGroups:
  - workspacerouting.io
  resources:
  - workspacesignouts
  verbs:
  - get
  - list
  - watch
  - create
  - update
- apiGroups:
  - workspacerouting.io
  resources:
  - workspacerequests
  verbs:
  - list
  - watch
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-openshift
  namespace: workspace-routing
rules:
- apiGroups:
  - ""
  resourceNames:
  - kube-root-ca.crt
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-login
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
  - workspacerouting.io
  resources:
  - workspaceshares
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-login-openshift
rules:
- apiGroups:
  - oauth.openshift.io
  resources:
  - oauthaccesstokens
  verbs:
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing-login
subjects:
- kind: ServiceAccount
  name: workspace-routing-login
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing-openshift
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing-openshift
subjects:
- kind: ServiceAccount
  name: workspace-routing
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-login
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-login
subjects:
- kind: ServiceAccount
  name: workspace-routing-login
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-login-openshift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-login-openshift
subjects:
- kind: ServiceAccount
  name: workspace-routing-login
  namespace: workspace-routing
---
apiVersion: v1
kind: Service
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
spec:
  ports:
  - appProtocol: http
    name: http
    port: 8080
    targetPort: http
  selector:
    app.kubernetes.io/name: workspace-routing-login
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: workspace-routing-login
  name: workspace-routing-login
  namespace: workspace-routing
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-login
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workspace-routing-login
    spec:
      containers:
      - args:
        - login
        - --url=https://workspaces.apps.example.com
        - --provider=openshift
        - --signing-keys=/etc/login/keys
        - --listen=:8080
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8082
        image: workspace-routing:dev
        imagePullPolicy: IfNotPresent
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        name: login
        ports:
        - containerPort: 8080
          name: http
        - containerPort: 8081
          name: health
        - containerPort: 8082
          name: metrics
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
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/login/keys
          name: keys
          readOnly: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: workspace-routing-login
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: workspace-routing-login
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: keys
        secret:
          secretName: workspace-routing-signing-keys
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
spec:
  host: workspaces.apps.example.com
  port:
    targetPort: http
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: workspace-routing-login
  wildcardPolicy: None
