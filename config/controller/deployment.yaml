apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing
  namespace: workspace-routing
  labels:
    app.kubernetes.io/name: workspace-routing
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing
  # The old pod keeps running if the new pod rejects the ConfigMap.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workspace-routing
    spec:
      serviceAccountName: workspace-routing
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: workspace-routing
      containers:
        - name: controller
          image: workspace-routing:dev
          imagePullPolicy: IfNotPresent
          args: [--leader-elect]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
