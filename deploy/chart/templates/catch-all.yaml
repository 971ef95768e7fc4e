{{- /* An upgrade with --reuse-values has none of these values. */}}
{{- $catchAll := .Values.login.catchAll | default dict }}
{{- if $catchAll.enabled }}
{{- if not .Values.login.enabled }}{{ fail "login.catchAll.enabled needs login.enabled" }}{{ end }}
{{- $suffixes := include "workspace-routing.suffixes" . }}
{{- if include "workspace-routing.needsErrorPage" . }}
{{- $page := .Files.Get "files/error-page.http" | replace "LOGIN_URL" (html (include "workspace-routing.loginURL" .)) | replace "SUFFIXES" (html $suffixes) }}
{{- /* HAProxy holds the page in one buffer, which can be as small as 8 kB. */}}
{{- if gt (len $page) 7000 }}{{ fail "login.catchAll.enabled: with these suffixes the router's error page is over 7000 bytes; allow fewer" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: workspace-routing-error-pages
  namespace: openshift-config
  annotations:
    # The router cannot start without this ConfigMap while its IngressController still names it.
    helm.sh/resource-policy: keep
data:
  # With pages of the admin's own, a host that has no Route gets the 404 page.
  error-page-404.http: {{ toJson $page }}
  error-page-503.http: {{ toJson $page }}
{{- else }}
{{- $config := include "workspace-routing.config" . | fromYaml }}
{{- $onIngress := eq (include "workspace-routing.platform" .) "ingress" }}
{{- $hosts := list }}
{{- range splitList " " $suffixes }}{{ $hosts = append $hosts (print "*." .) }}{{ end }}

{{- /* The catch-all route serves workspaces' hosts, so it has their scheme, port and Gateway, not those of the login service. */}}
{{- $tls := get $config "cluster.routing.tls" | trim | lower | default (ternary "off" "router" (empty (get $config "ingress.tls_secret" | trim))) }}
{{- if and $onIngress (eq $tls "cert-manager") (not $catchAll.tlsSecretName) }}
  {{- fail "login.catchAll.enabled with TLS cert-manager needs login.catchAll.tlsSecretName: a Secret with a wildcard certificate, which an ACME issuer gives only through DNS-01" }}
{{- end }}
{{- $row := include "workspace-routing.router" (list . "") | fromYaml }}
{{- $port := get $config "cluster.routing.https_port" | trim | default "443" | atoi | toString }}
{{- $profile := ternary $row.modes.router $row.modes.external (has $tls (list "router" "cert-manager")) }}
{{- $profile = toJson $profile | replace "HTTPS_PORT" $port | replace "[\"HOST\"]" (toJson $hosts) | fromYaml }}

{{- $annotations := $profile.annotations | default dict }}
{{- include "workspace-routing.keepAddress" (list . "workspace-routing-catch-all" $annotations) }}
{{- range $key, $value := get $config "cluster.routing.annotations" | fromYaml }}{{ $_ := set $annotations $key (toString $value) }}{{ end }}
{{- /* The workspaces' issuer would overwrite the wildcard certificate, and with the workspaces' priority the wildcard would tie with their routes. */}}
{{- $annotations = omit $annotations "cert-manager.io/cluster-issuer" "cert-manager.io/issuer" }}
{{- $annotations = mergeOverwrite $annotations ($row.smallBodies | default dict) ($row.wildcard | default dict) ($catchAll.annotations | default dict) }}

{{- $routes := dict "workspace-routing-catch-all" $hosts }}
{{- if not $onIngress }}
  {{- /* Each suffix gets its own route: an HTTPRoute holds 16 hosts at most, and Traefik ranks a route by its longest host. */}}
  {{- $routes = dict }}
  {{- range $hosts }}{{ $_ := set $routes (print "workspace-routing-catch-all-" (sha256sum . | trunc 8)) (list .) }}{{ end }}
{{- end }}
{{- range $name, $hosts := $routes }}
---
{{ include "workspace-routing.route" (dict "root" $ "name" $name "hosts" $hosts "annotations" $annotations "profile" $profile "secret" $catchAll.tlsSecretName "parent" "") }}
{{- end }}
{{- end }}
{{- end }}
