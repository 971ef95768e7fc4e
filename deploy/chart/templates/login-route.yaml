{{- $route := .Values.login.route }}
{{- if and .Values.login.enabled $route.enabled }}
{{- $config := include "workspace-routing.config" . | fromYaml }}
{{- $profile := include "workspace-routing.loginProfile" . | fromYaml }}
{{- $annotations := $profile.annotations | default dict }}
{{- include "workspace-routing.keepAddress" (list . "workspace-routing-login" $annotations) }}
{{- if $route.tlsSecretName }}
  {{- /* cert-manager would overwrite the admin's own certificate. */}}
  {{- $annotations = omit $annotations "cert-manager.io/cluster-issuer" "cert-manager.io/issuer" }}
{{- end }}
{{- range $key, $value := get $config "cluster.routing.annotations" | fromYaml }}{{ $_ := set $annotations $key (toString $value) }}{{ end }}
{{- $annotations = mergeOverwrite $annotations ($profile.smallBodies | default dict) ($route.annotations | default dict) }}
{{- if include "workspace-routing.openshiftLogin" . }}
  {{- /* Sidecars that outlive the release trust whoever serves this host, and any user could claim it once it is free. */}}
  {{- $_ := set $annotations "helm.sh/resource-policy" "keep" }}
{{- end }}
{{- $hosts := list (urlParse (include "workspace-routing.loginURL" .)).hostname }}
{{ include "workspace-routing.route" (dict "root" . "name" "workspace-routing-login" "hosts" $hosts "annotations" $annotations "profile" $profile "secret" $route.tlsSecretName "parent" $route.gatewayParent) }}
{{- end }}
