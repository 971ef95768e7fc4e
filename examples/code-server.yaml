# VS Code in the browser, behind a login, with a home that lasts. Set the owner, and apply it; with no webhook, pass it through workspace-routing inject.
apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata:
  name: code-server
spec:
  routingClass: oidc
  podSelector:
    app: code-server
  access:
    owner: owner@example.com
  endpoints:
    code-server:
      - name: editor
        targetPort: 8080
        secure: true
        attributes:
          type: main
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: code-server
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: code-server
  labels:
    # Where the admin has enabled sleep, this lets the routing stop the pod when nobody uses it, and start it again.
    workspacerouting.io/sleeps-with: code-server
spec:
  # There is no field replicas, so applying this file again does not undo a stop.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: code-server
  template:
    metadata:
      labels:
        app: code-server
        workspacerouting.io/inject: "true"
    spec:
      securityContext:
        # On OpenShift drop runAsUser, runAsGroup and fsGroup: it chooses its own.
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: code-server
          image: docker.io/codercom/code-server:4.114.1
          # The image's own entry point listens on every address. With no login of its own, only the sidecar may reach it.
          command: [dumb-init, code-server]
          args:
            - --bind-addr=127.0.0.1:8080
            - --auth=none
            - --disable-telemetry
            - --disable-update-check
            - --disable-workspace-trust
            - /home/coder
          env:
            - name: HOME
              value: /home/coder
          # The kubelet's own probes cannot reach 127.0.0.1.
          readinessProbe:
            exec:
              command: [curl, -fsS, "http://127.0.0.1:8080/healthz"]
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /home/coder
      volumes:
        # Each sleep would erase an emptyDir.
        - name: home
          persistentVolumeClaim:
            claimName: code-server
