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
  policy.json: eyJ3b3Jrc3BhY2UiOiJ0ZWFtLWEvc2hvcCIsImxvZ2luVXJsIjoiaHR0cHM6Ly9sb2dpbi5leGFtcGxlLmNvbSIsImtleXNVcmwiOiJodHRwczovL2xvZ2luLmV4YW1wbGUuY29tL2tleXMiLCJzZXNzaW9uU2Vjb25kcyI6NDMyMDAsInBlb3BsZSI6eyJ1c2VycyI6WyJhbmFAZXhhbXBsZS5jb20iXSwiZ3JvdXBzIjpbInRlYW0iXX0sIm9yaWdpbnMiOlsiaHR0cHM6Ly9zaG9wLWlkZS1ibmhsZnljdGhycWp1LmFwcHMuZXhhbXBsZS5jb20iXSwiZW5kcG9pbnRzIjp7ImJuaGxmeWN0aHJxanUiOnsicG9ydCI6MzEwMCwiaGVhbHRoUGF0aCI6Ii9oZWFsdGh6IiwicGVvcGxlIjp7fX19fQ==
  session-key: null
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-login-o5t3efxe
  namespace: team-a
--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team-a
spec:
  ports:
  - name: login-proxy
    port: 14180
    protocol: TCP
    targetPort: login-proxy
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
--- # *v1.Ingress
metadata:
  annotations:
    ingress.cilium.io/loadbalancer-mode: shared
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 32k
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffers-number: "4"
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 64k
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    traefik.ingress.kubernetes.io/router.tls: "true"
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/managed-annotations: ingress.cilium.io/loadbalancer-mode,nginx.ingress.kubernetes.io/proxy-body-size,nginx.ingress.kubernetes.io/proxy-buffer-size,nginx.ingress.kubernetes.io/proxy-buffering,nginx.ingress.kubernetes.io/proxy-buffers-number,nginx.ingress.kubernetes.io/proxy-busy-buffers-size,nginx.ingress.kubernetes.io/proxy-read-timeout,nginx.ingress.kubernetes.io/proxy-request-buffering,nginx.ingress.kubernetes.io/proxy-send-timeout,traefik.ingress.kubernetes.io/router.tls
    workspacerouting.io/protected: "true"
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-prenxumu
  namespace: team-a
spec:
  rules:
  - host: shop-ide-bnhlfycthrqju.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-axelg4zr
            port:
              number: 14180
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-ide-bnhlfycthrqju.apps.example.com
status:
  loadBalancer: {}
--- # pod additions
containers:
- args:
  - --listen=:14180
  command:
  - /proxy
  image: example.com/workspace-routing:1
  imagePullPolicy: IfNotPresent
  name: workspace-routing-proxy
  ports:
  - containerPort: 14180
    name: login-proxy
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
volumes:
- name: workspace-routing-login
  secret:
    defaultMode: 420
    optional: true
    secretName: shop-login-o5t3efxe
