# The domain under which hosts are made. On OpenShift it defaults to the cluster's apps domain.
routingSuffix: ""

# The other keys of the ConfigMap, as in docs/config.md. Helm refuses an unknown key. For example:
#   cluster.routing.https_port: 8443
#   cluster.routing.allowed_classes: [oidc, cluster]
#   cluster.routing.labels: {example.com/team: tools}
config: {}

# true or false, or auto to detect whether the cluster serves Routes.
openshift: auto

# The roles follow these values and the config; docs/permissions.md lists every right.
rbac:
  # With false the chart makes the ServiceAccounts, and you make the roles and their bindings.
  create: true
  # With cluster the controller may write in every namespace. With namespaces it may write, and read Secrets, only
  # where a RoleBinding gives it the ClusterRole workspace-routing-tenant; see docs/namespaces.md.
  scope: cluster
  # Existing namespaces in which the chart makes that RoleBinding, under either scope.
  namespaces: []
  # The rights to serve DevWorkspaces.
  devWorkspaces: true
  # The rights for Gateway API. With auto they are granted on platform gateway, and also while the scope is cluster and neither
  # the platform nor the allowed classes are set. Set true during a move away from Gateway API, until the old routes are retired.
  gatewayAPI: auto

# No image is published: build one with make image or make push.
image: workspace-routing:dev
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads and the others stand by.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# These apply to the login service and the injector too.
nodeSelector: {}
tolerations: []
priorityClassName: ""

# These five apply to all three Deployments. Each can also be set under controller, login and injector, and wins there:
# labels, annotations and variables are merged by name, and the affinity and the spread are replaced whole.
podLabels: {}
podAnnotations: {}
# A list as in a container, where valueFrom works too, or a map such as {GOGC: 50}. $(NAME) in a value is not expanded.
env: null
affinity: {}
# By default each Deployment prefers different nodes; [] switches that off. A constraint with no labelSelector gets the Deployment's own.
topologySpreadConstraints: null
# The five values above, for the controller alone.
controller: {}

# For the controller and the login service. The injector always has a disruption budget.
podDisruptionBudget:
  enabled: false

# These two need the Prometheus Operator. The labels are for its selectors.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# NetworkPolicies that let our own pods work in a default-deny namespace, and allow them nothing else; see docs/network.md.
networkPolicy:
  enabled: false
  # The ports of the API server's own endpoints, which `kubectl get endpointslice kubernetes -n default` shows.
  apiServerPorts: [443, 6443, 8443]
  # The peers that may read the metrics, as in a rule's `from`. By default all.
  metricsFrom: []
  # Further egress rules for each of our pods, such as one for an identity provider inside the cluster.
  extraEgress: []

# Keeps users off classes with public URLs and no login. Needs Kubernetes 1.30.
admissionPolicy:
  enabled: false

# The rights to stop workspaces that nobody uses, and to start them again; see docs/sleep.md.
sleep:
  enabled: false
  # The controller may then read every object of these kinds. The others are Sandbox, Notebook and DevWorkspace, each of
  # which comes with an admission policy and so needs Kubernetes 1.30.
  kinds: [Deployment, StatefulSet]

# The webhook that gives pods with the label workspacerouting.io/inject their sidecar and URLs; see docs/pods.md.
injector:
  enabled: false
  # Labelled pods are refused while no replica is ready.
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}
  # How long each of the injector's self-signed certificates lasts, such as 720h. By default a year.
  certificateLifetime: ""

# The login service of class oidc. The controller makes its signing key.
login:
  enabled: false
  # With oidc it needs a URL, an issuer, a client and the Secret workspace-routing-oidc-client; see docs/oidc.md.
  # With openshift, people log in through the cluster's own OAuth server, and no other value is needed; see docs/openshift.md.
  provider: oidc
  # The login service's public URL, such as https://login.example.com. With openshift it is workspaces.<suffix> by default.
  url: ""
  # With openshift: lets system:authenticated and system:authenticated:oauth, which everyone is in, give access.
  allowVirtualGroups: false
  # With openshift this may name an OAuthClient, which needs no consent page. Its secret goes into the same Secret.
  clientID: ""
  # These six are for oidc only.
  issuer: ""
  scopes: [openid, email]
  groupsClaim: ""
  # The claim that identifies users, if not email. Users must not be able to change it. Also set oidc.identity to name.
  userClaim: ""
  # Accepts email addresses that the provider has not verified. Safe only if users cannot choose their own address.
  trustEmail: false
  # A ConfigMap whose key ca.crt holds the issuer's CA, if that is a private one.
  issuerCAConfigMap: ""
  # For a provider behind an egress proxy, such as {HTTPS_PROXY: "http://proxy.example.com:3128"}.
  # With networkPolicy.enabled, also open the proxy's port in networkPolicy.extraEgress.
  env: null
  replicas: 2
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  # A Route, Ingress or HTTPRoute for the URL's host, as cluster.routing.platform says.
  route:
    enabled: true
    annotations: {}
    # For an Ingress. By default ingress.tls_secret, or the router's own certificate.
    tlsSecretName: ""
    # For an HTTPRoute: namespace/name/listener of an HTTPS listener. By default gateway.parent.
    gatewayParent: ""
  # Routes the hosts of stopped and unknown workspaces to the login service; see docs/catch-all.md.
  # A wildcard Ingress or HTTPRoute for each suffix or, for OpenShift's router, an error page that you switch on.
  catchAll:
    enabled: false
    annotations: {}
    # For an Ingress: a Secret with a wildcard certificate for every suffix. By default ingress.tls_secret, or the router's own.
    tlsSecretName: ""
