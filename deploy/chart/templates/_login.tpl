{{/* Returns "true" if the login service is installed and uses OpenShift's own OAuth server, else nothing. */}}
{{- define "workspace-routing.openshiftLogin" -}}
{{- if and .Values.login.enabled (eq (.Values.login.provider | default "") "openshift") }}true{{ end -}}
{{- end -}}

{{/* Returns "true" if the login service's own ServiceAccount is its OAuth client, else nothing. */}}
{{- define "workspace-routing.accountIsClient" -}}
{{- if and (include "workspace-routing.openshiftLogin" .) (not .Values.login.clientID) }}true{{ end -}}
{{- end -}}

{{/* Returns cluster.routing.suffix as it is written or, without one, OpenShift's apps domain. That is empty if Helm cannot read the cluster. */}}
{{- define "workspace-routing.mainSuffix" -}}
{{- $suffix := get (.Values.config | default dict) "cluster.routing.suffix" | default .Values.routingSuffix | default "" | toString | trim -}}
{{- if and (not $suffix) (.Capabilities.APIVersions.Has "config.openshift.io/v1") -}}
  {{- $cluster := lookup "config.openshift.io/v1" "Ingress" "" "cluster" -}}
  {{- $suffix = dig "spec" "appsDomain" "" $cluster | default (dig "spec" "domain" "" $cluster) -}}
{{- end -}}
{{- $suffix -}}
{{- end -}}

{{/* Returns login.url. With OpenShift's login it has a default, which is kept in the values so that the cluster is read once. */}}
{{- define "workspace-routing.loginURL" -}}
{{- if and (include "workspace-routing.openshiftLogin" .) (not .Values.login.url) -}}
  {{- $config := .Values.config | default dict -}}
  {{- $url := get $config "oidc.login_url" | default "" | trim | lower -}}
  {{- if not $url -}}
    {{- $suffix := include "workspace-routing.mainSuffix" . | required "set login.url or routingSuffix, since Helm cannot read an OpenShift cluster's apps domain here" -}}
    {{- $port := get $config "cluster.routing.https_port" | default 443 | toString | trim -}}
    {{- $url = printf "https://workspaces.%s:%s" (lower $suffix | trimPrefix "*." | trimAll ".") $port | trimSuffix ":443" -}}
  {{- end -}}
  {{- $_ := set .Values.login "url" $url -}}
{{- end -}}
{{- .Values.login.url -}}
{{- end -}}

{{/* Returns the login service's redirect URI, as the login service itself spells it. */}}
{{- define "workspace-routing.redirectURI" -}}
{{- include "workspace-routing.loginURL" . | trimSuffix "/" | trimSuffix ":443" }}/callback
{{- end -}}

{{/* Fails if a value does not suit login.provider. */}}
{{- define "workspace-routing.checkProvider" -}}
{{- $login := .Values.login -}}
{{- if include "workspace-routing.openshiftLogin" . -}}
  {{- if not (include "workspace-routing.openshift" .) -}}
    {{- fail "login.provider=openshift needs OpenShift, and this cluster serves no Routes; with helm template, set openshift=true" -}}
  {{- end -}}
  {{- range list "issuer" "groupsClaim" "userClaim" "trustEmail" -}}
    {{- if get $login . }}{{ fail (printf "login.%s has no effect with login.provider=openshift; leave it out" .) }}{{ end -}}
  {{- end -}}
  {{- $config := include "workspace-routing.config" . | fromYaml -}}
  {{- range $key, $value := dict "oidc.identity" "name" "oidc.provider" "openshift" -}}
    {{- if ne (get $config $key | trim | lower) $value }}{{ fail (printf "login.provider=openshift needs the value %s; leave %s out of config" $value $key) }}{{ end -}}
  {{- end -}}
{{- else if $login.allowVirtualGroups -}}
  {{- fail "login.allowVirtualGroups has no effect unless login.provider is openshift" -}}
{{- end -}}
{{- end -}}
