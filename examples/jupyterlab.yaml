# JupyterLab behind a login, with a home that lasts. Set the owner, and apply it; with no webhook, pass it through workspace-routing inject.
apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata:
  name: jupyterlab
spec:
  routingClass: oidc
  podSelector:
    app: jupyterlab
  access:
    owner: owner@example.com
  endpoints:
    jupyterlab:
      - name: lab
        targetPort: 8888
        secure: true
        attributes:
          type: main
          # On 127.0.0.1, Jupyter refuses any other Host.
          appHost: localhost
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: jupyterlab
  labels:
    # Where the admin has enabled sleep, this lets the routing stop the pod when nobody uses it, and start it again.
    workspacerouting.io/sleeps-with: jupyterlab
spec:
  # There is no field replicas, so applying this file again does not undo a stop.
  selector:
    matchLabels:
      app: jupyterlab
  template:
    metadata:
      labels:
        app: jupyterlab
        workspacerouting.io/inject: "true"
    spec:
      securityContext:
        # On OpenShift drop runAsUser, runAsGroup and fsGroup: it chooses its own.
        runAsUser: 1000
        runAsGroup: 100
        fsGroup: 100
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: jupyterlab
          image: quay.io/jupyter/base-notebook:2026-07-28
          # With no login of its own, only the sidecar may reach it.
          args:
            - start-notebook.py
            - --ip=127.0.0.1
            - --port=8888
            - --no-browser
            - --IdentityProvider.token=
            - --LabApp.news_url=
            - --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate
          # The kubelet's own probes cannot reach 127.0.0.1.
          readinessProbe:
            exec:
              command: [bash, -c, "</dev/tcp/127.0.0.1/8888"]
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /home/jovyan
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 5Gi
