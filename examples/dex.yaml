# A throw-away identity provider for docs/getting-started.md. Its passwords and its client's secret are public, and it
# speaks plain HTTP, so use it only on a test cluster.
#
# The issuer's URL has to work both in a browser and in the login service's pod. A browser resolves dex.localhost to its
# own machine, where kubectl port-forward leads to the Ingress below. A pod resolves the same name to the Service "dex"
# in the namespace "localhost", so keep those two names.
apiVersion: v1
kind: Namespace
metadata:
  name: localhost
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dex
  namespace: localhost
data:
  config.yaml: |
    issuer: http://dex.localhost:5556
    web:
      http: 0.0.0.0:5556
    storage:
      type: memory
    oauth2:
      skipApprovalScreen: true
    staticClients:
      - id: workspace-routing
        name: Workspaces
        secret: not-a-secret
        redirectURIs: ["https://login.apps.localhost:8443/callback"]
    enablePasswordDB: true
    # Each hash is the bcrypt hash of the word "password".
    staticPasswords:
      - email: owner@example.com
        username: owner
        userID: owner
        hash: $2b$10$WVHkQfB9QxokRpWbDTpY0.OxEGpqke6Ke/Kvlsog9C7RejEfZPYOS
      - email: colleague@example.com
        username: colleague
        userID: colleague
        hash: $2b$10$WVHkQfB9QxokRpWbDTpY0.OxEGpqke6Ke/Kvlsog9C7RejEfZPYOS
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dex
  namespace: localhost
spec:
  selector:
    matchLabels:
      app: dex
  template:
    metadata:
      labels:
        app: dex
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 1001
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: dex
          image: ghcr.io/dexidp/dex:v2.45.1
          command: [dex, serve, /config/config.yaml]
          readinessProbe:
            httpGet:
              path: /.well-known/openid-configuration
              port: 5556
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /config
      volumes:
        - name: config
          configMap:
            name: dex
---
apiVersion: v1
kind: Service
metadata:
  name: dex
  namespace: localhost
spec:
  selector:
    app: dex
  ports:
    - port: 5556
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: dex
  namespace: localhost
spec:
  ingressClassName: traefik
  rules:
    - host: dex.localhost
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: dex
                port:
                  number: 5556
