{{/* Returns "true" on OpenShift, else nothing. */}}
{{- define "workspace-routing.openshift" -}}
{{- $choice := toString .Values.openshift -}}
{{- if or (eq $choice "true") (and (eq $choice "auto") (.Capabilities.APIVersions.Has "route.openshift.io/v1")) }}true{{ end -}}
{{- end -}}

{{/* Takes the root and a name. Returns that file of generated/, moved to the release's namespace. */}}
{{- define "workspace-routing.generated" -}}
{{- $root := first . -}}
{{- $root.Files.Get (printf "generated/%s.yaml" (last .)) | replace " namespace: workspace-routing\n" (printf " namespace: %q\n" $root.Release.Namespace) -}}
{{- end -}}

{{/* Escapes text for a container's argument, in which the kubelet would expand $(NAME) and halve $$. */}}
{{- define "workspace-routing.argument" -}}
{{- replace "$" "$$" . | quote -}}
{{- end -}}

{{/* Returns a string, integer or boolean as text. YAML and --set read 123 and true as the latter two. */}}
{{- define "workspace-routing.text" -}}
{{- ternary . (toJson .) (kindIs "string" .) -}}
{{- end -}}

{{/* The ConfigMap's data. */}}
{{- define "workspace-routing.config" -}}
{{- $data := dict -}}
{{- with .Values.routingSuffix }}{{ $_ := set $data "cluster.routing.suffix" . }}{{ end -}}
{{- if .Values.login.enabled -}}
  {{- $_ := set $data "oidc.login_url" (include "workspace-routing.loginURL" .) -}}
  {{- $_ := set $data "oidc.image" .Values.image -}}
{{- end -}}
{{- if include "workspace-routing.openshiftLogin" . -}}
  {{- $_ := set $data "oidc.provider" "openshift" -}}
  {{- $_ := set $data "oidc.identity" "name" -}}
{{- end -}}
{{- range $key, $value := .Values.config -}}
  {{- if kindIs "string" $value -}}
    {{- $_ := set $data $key $value -}}
  {{- else if kindIs "slice" $value -}}
    {{- $_ := set $data $key (join "," $value) -}}
  {{- else if and (eq $key "cluster.routing.tls") (eq (toJson $value) "false") -}}
    {{- /* YAML reads a bare off as false. */ -}}
    {{- $_ := set $data $key "off" -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- $_ := set $data $key (toYaml $value) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $data -}}
{{- end -}}
