apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
  labels:
    app.kubernetes.io/name: workspace-routing-login
spec:
  replicas: 2
  # An old pod goes only after routers have had time to pick up its successor.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-login
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workspace-routing-login
    spec:
      serviceAccountName: workspace-routing-login
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: workspace-routing-login
      # This covers --shutdown-delay, and 5 seconds for the requests that are still running.
      terminationGracePeriodSeconds: 30
      containers:
        - name: login
          image: workspace-routing:dev
          imagePullPolicy: IfNotPresent
          args:
            - login
            - --url=$(LOGIN_URL)
            - --issuer=$(ISSUER)
            - --client-id=$(CLIENT_ID)
            - --client-secret-file=/etc/login/client/client-secret
            - --signing-keys=/etc/login/keys
            - --listen=:8080
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8082
          # The admin makes this ConfigMap, so that applying a newer version resets nothing.
          env:
            - name: LOGIN_URL
              valueFrom:
                configMapKeyRef: {name: workspace-routing-login, key: url}
            - name: ISSUER
              valueFrom:
                configMapKeyRef: {name: workspace-routing-login, key: issuer}
            - name: CLIENT_ID
              valueFrom:
                configMapKeyRef: {name: workspace-routing-login, key: client-id}
          ports:
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8082}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          # No subPath: the kubelet refreshes only whole directories.
          volumeMounts:
            - {name: client, mountPath: /etc/login/client, readOnly: true}
            - {name: keys, mountPath: /etc/login/keys, readOnly: true}
      volumes:
        - name: client
          secret: {secretName: workspace-routing-oidc-client}
        # The controller makes this Secret once oidc.login_url is set.
        - name: keys
          secret: {secretName: workspace-routing-signing-keys}
