# Every ConfigMap key of every release. The test adds oidc.ca_bundle, and varies the platform and TLS.
cluster.routing.suffix: apps.example.com
cluster.routing.allowed_suffixes: a.example.com, b.example.com
cluster.routing.host_template: "{{.Endpoint}}-{{.WorkspaceID}}-{{.Namespace}}-{{.Owner}}"
cluster.routing.http_port: "8080"
cluster.routing.https_port: "8443"
cluster.routing.platform: auto
cluster.routing.tls: router
cluster.routing.idle_timeout: 30m
cluster.routing.labels: "example.com/team: tools"
cluster.routing.annotations: "{example.com/contact: tools}"
cluster.routing.allowed_endpoint_annotations: example.com/cors, example.com/allow
ingress.class: traefik
ingress.wait_for_address: "false"
gateway.parent: default/traefik/websecure
cert_manager.issuer: Issuer/workspaces
cluster.routing.grace_period: 90s
cluster.routing.settle_time: 10s
cluster.routing.retire_after: 24h
cluster.routing.default_class: basic
cluster.routing.allowed_classes: basic, cluster, cluster-tls, oidc, openshift-oauth
cluster.routing.protect_all: "true"
cluster.routing.network_policy: "false"
cluster.routing.sidecar_resources: "{limits: {memory: 64Mi}}"
openshift_oauth.image: example.com/oauth-proxy:1
oidc.image: example.com/workspace-routing:1
oidc.login_url: https://login.example.com
oidc.keys_url: http://workspace-routing-login.workspace-routing.svc:8080/keys
oidc.session_lifetime: 8h
cluster.routing.url_file: "true"
cluster.routing.router: auto
cluster.routing.require_login: "true"
cluster.routing.start_url: "https://start.example.com/{{.Namespace}}/{{.Name}}/{{.WorkspaceID}}?owner={{.Owner}}"
ingress.tls_secret: wildcard-tls
ingress.default_certificate: "true"
oidc.max_session: 24h
oidc.identity: name
oidc.support_url: mailto:tools@example.com
shares.max_duration: 48h
shares.links: "true"
shares.ports: "false"
