# The ServiceAccount is the OAuth client.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
  annotations:
    serviceaccounts.openshift.io/oauth-redirecturi.login: https://workspaces.apps.example.com/callback
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
spec:
  template:
    spec:
      containers:
        - name: login
          args:
            - login
            - --url=https://workspaces.apps.example.com
            - --provider=openshift
            - --signing-keys=/etc/login/keys
            - --listen=:8080
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8082
          env: null
          volumeMounts:
            - {mountPath: /etc/login/client, $patch: delete}
      volumes:
        - {name: client, $patch: delete}
