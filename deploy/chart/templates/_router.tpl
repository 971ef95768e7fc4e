{{/* Returns the platform, with auto resolved. */}}
{{- define "workspace-routing.platform" -}}
{{- $platform := get (include "workspace-routing.config" . | fromYaml) "cluster.routing.platform" | trim | lower | default "auto" -}}
{{- if eq $platform "auto" }}{{ ternary "ingress" "route" (empty (include "workspace-routing.openshift" .)) }}{{ else }}{{ $platform }}{{ end -}}
{{- end -}}

{{/* Takes the root and a route's own Gateway, if any. Returns the Gateway to use, as namespace/name or namespace/name/listener. */}}
{{- define "workspace-routing.parent" -}}
{{- last . | default (get (include "workspace-routing.config" (first .) | fromYaml) "gateway.parent") | trim | required "platform gateway needs gateway.parent in config" -}}
{{- end -}}

{{/* Takes the root and a Gateway. Returns the controller name of the route's class, chosen as the controller does. It is empty under helm template, which sees no cluster. */}}
{{- define "workspace-routing.classController" -}}
{{- if eq (include "workspace-routing.platform" (first .)) "gateway" -}}
  {{- $parent := include "workspace-routing.parent" . | split "/" -}}
  {{- with lookup "gateway.networking.k8s.io/v1" "Gateway" $parent._0 $parent._1 -}}
    {{- lookup "gateway.networking.k8s.io/v1" "GatewayClass" "" .spec.gatewayClassName | dig "spec" "controllerName" "" -}}
  {{- end -}}
{{- else -}}
  {{- $wanted := get (include "workspace-routing.config" (first .) | fromYaml) "ingress.class" | trim | lower -}}
  {{- $classes := get (lookup "networking.k8s.io/v1" "IngressClass" "" "") "items" | default list -}}
  {{- /* GKE serves these classes without an IngressClass object. */ -}}
  {{- $controller := ternary "k8s.io/ingress-gce" "" (has $wanted (list "gce" "gce-internal")) -}}
  {{- $newest := "" -}}
  {{- /* Of several defaults the API server takes the newest, and of those the first by name, as they are listed. */ -}}
  {{- range $classes -}}
    {{- $implied := eq (dig "annotations" "ingressclass.kubernetes.io/is-default-class" "" .metadata) "true" -}}
    {{- $candidate := ternary $implied (eq .metadata.name $wanted) (empty $wanted) -}}
    {{- if and $candidate (gt .metadata.creationTimestamp $newest) -}}
      {{- $controller = .spec.controller -}}
      {{- $newest = .metadata.creationTimestamp -}}
    {{- end -}}
  {{- end -}}
  {{- $controller -}}
{{- end -}}
{{- end -}}

{{/* Takes the root and a Gateway. Returns the router's name and profile, from the controller's table of routers. Not for platform route. */}}
{{- define "workspace-routing.router" -}}
{{- $root := first . -}}
{{- $platform := include "workspace-routing.platform" $root -}}
{{- $routers := get ($root.Files.Get "generated/routers.yaml" | fromYaml).platforms $platform | required (printf "cluster.routing.platform %s is not route, ingress or gateway" $platform) -}}
{{- $router := get (include "workspace-routing.config" $root | fromYaml) "cluster.routing.router" | trim | lower | default "auto" -}}
{{- if eq $router "auto" -}}
  {{- $controller := include "workspace-routing.classController" . -}}
  {{- $router = "generic" -}}
  {{- range $name, $row := $routers }}{{ range $row.controllers }}{{ if hasPrefix . $controller }}{{ $router = $name }}{{ end }}{{ end }}{{ end -}}
{{- end -}}
{{- $row := get $routers $router | required (printf "cluster.routing.router %s does not serve platform %s" $router $platform) -}}
{{- with $row.unusable }}{{ fail (printf "%s; use platform gateway" .) }}{{ end -}}
{{- set $row "name" $router | toJson -}}
{{- end -}}

{{/* Returns what the router needs on the login service's Ingress or HTTPRoute. */}}
{{- define "workspace-routing.loginProfile" -}}
{{- if ne (include "workspace-routing.platform" .) "route" -}}
  {{- $config := include "workspace-routing.config" . | fromYaml -}}
  {{- $row := include "workspace-routing.router" (list . .Values.login.route.gatewayParent) | fromYaml -}}
  {{- /* A login always has TLS, so TLS mode off is treated as router. */ -}}
  {{- $route := dig (get $config "cluster.routing.tls" | trim | lower) $row.modes.router $row.modes -}}
  {{- $route = set $route "smallBodies" $row.smallBodies -}}
  {{- $login := urlParse (include "workspace-routing.loginURL" .) -}}
  {{- $port := (split ":" $login.host)._1 | default "443" -}}
  {{- $issuer := get $config "cert_manager.issuer" | trim | lower -}}
  {{- $text := toJson $route | replace "HTTPS_PORT" $port | replace "\"HOST\"" (toJson $login.hostname) | replace "\"ISSUER\"" (base $issuer | toJson) -}}
  {{- ternary (replace "cert-manager.io/cluster-issuer" "cert-manager.io/issuer" $text) $text (hasPrefix "issuer/" $issuer) -}}
{{- end -}}
{{- end -}}

{{/* Takes the root, an Ingress's name and a profile's annotations. It removes those with which an upgrade would move that Ingress to another address. */}}
{{- define "workspace-routing.keepAddress" -}}
{{- $root := first . -}}
{{- $annotations := last . -}}
{{- if eq (include "workspace-routing.platform" $root) "ingress" -}}
  {{- with lookup "networking.k8s.io/v1" "Ingress" $root.Release.Namespace (index . 1) -}}
    {{- $live := .metadata.annotations | default dict -}}
    {{- range ($root.Files.Get "generated/routers.yaml" | fromYaml).moving -}}
      {{- if not (hasKey $live .) }}{{ $_ := unset $annotations . }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
