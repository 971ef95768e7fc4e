{{- $route := .Values.login.route }}
{{- if and .Values.login.enabled $route.enabled }}
{{- $config := include "workspace-routing.config" . | fromYaml }}
{{- $platform := include "workspace-routing.platform" . }}
{{- $profile := include "workspace-routing.loginProfile" . | fromYaml }}
{{- $annotations := $profile.annotations | default dict }}
{{- if eq $platform "ingress" }}
  {{- /* An upgrade does not move the login service to another address. */}}
  {{- with lookup "networking.k8s.io/v1" "Ingress" .Release.Namespace "workspace-routing-login" }}
    {{- $live := .metadata.annotations | default dict }}
    {{- range ($.Files.Get "generated/routers.yaml" | fromYaml).moving }}
      {{- if not (hasKey $live .) }}{{ $_ := unset $annotations . }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $route.tlsSecretName }}
  {{- /* cert-manager would overwrite the admin's own certificate. */}}
  {{- $annotations = omit $annotations "cert-manager.io/cluster-issuer" "cert-manager.io/issuer" }}
{{- end }}
{{- range $key, $value := get $config "cluster.routing.annotations" | fromYaml }}{{ $_ := set $annotations $key (toString $value) }}{{ end }}
{{- $annotations = mergeOverwrite $annotations ($profile.smallBodies | default dict) ($route.annotations | default dict) }}
{{- $hosts := list (urlParse .Values.login.url).hostname }}
{{ include "workspace-routing.route" (dict "root" . "name" "workspace-routing-login" "hosts" $hosts "annotations" $annotations "profile" $profile "secret" $route.tlsSecretName "parent" $route.gatewayParent) }}
{{- end }}
