apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
  labels:
    app.kubernetes.io/name: workspace-routing-injector
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-injector
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workspace-routing-injector
    spec:
      serviceAccountName: workspace-routing-injector
      # The injector keeps serving for 5 s after SIGTERM, and then gives open requests 10 s to finish.
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: workspace-routing-injector
      containers:
        - name: injector
          image: workspace-routing:dev
          imagePullPolicy: IfNotPresent
          args: [injector]
          ports:
            - {name: https, containerPort: 9443}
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
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
