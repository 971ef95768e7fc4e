# Every Helm value of every release, set to something other than its default.
routingSuffix: apps.example.com
config:
  cluster.routing.https_port: 8443
  cluster.routing.allowed_classes: [basic, oidc]
  cluster.routing.labels: {example.com/team: tools}
  cluster.routing.router: traefik
  cluster.routing.tls: router
  ingress.class: traefik
  gateway.parent: default/traefik
openshift: true
image: example.com/workspace-routing:1
imagePullPolicy: Always
imagePullSecrets: [{name: registry}]
replicas: 3
resources:
  requests: {cpu: 200m, memory: 256Mi}
  limits: {memory: 1Gi}
nodeSelector: {example.com/pool: system}
tolerations: [{key: system, operator: Exists}]
priorityClassName: important
podDisruptionBudget: {enabled: true}
serviceMonitor: {enabled: true, labels: {example.com/scrape: main}}
prometheusRule: {enabled: true, labels: {example.com/alert: main}}
admissionPolicy: {enabled: true}
injector:
  enabled: true
  replicas: 5
  resources:
    requests: {cpu: 70m, memory: 80Mi}
    limits: {memory: 320Mi}
  certificateLifetime: 720h
login:
  enabled: true
  url: https://login.example.com
  issuer: https://id.example.com
  clientID: routing
  scopes: [openid, email, groups]
  groupsClaim: teams
  userClaim: preferred_username
  trustEmail: true
  issuerCAConfigMap: issuer-ca
  replicas: 4
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 384Mi}
  route:
    enabled: true
    annotations: {example.com/contact: tools}
    tlsSecretName: login-tls
    gatewayParent: default/traefik/websecure
  catchAll:
    enabled: true
    annotations: {example.com/contact: platform}
    tlsSecretName: wildcard-tls
