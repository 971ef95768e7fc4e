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

{{/* The ConfigMap's data. */}}
{{- define "workspace-routing.config" -}}
{{- $data := dict -}}
{{- with .Values.routingSuffix }}{{ $_ := set $data "cluster.routing.suffix" . }}{{ end -}}
{{- if .Values.login.enabled -}}
  {{- $_ := set $data "oidc.login_url" .Values.login.url -}}
  {{- $_ := set $data "oidc.image" .Values.image -}}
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

{{/* Takes the root and a Deployment's name. Returns the pod fields that all Deployments share. */}}
{{- define "workspace-routing.pod" -}}
{{- $root := first . -}}
serviceAccountName: {{ last . }}
securityContext:
  runAsNonRoot: true
  {{- if not (include "workspace-routing.openshift" $root) }}
  runAsUser: 65532
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        app.kubernetes.io/name: {{ last . }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $root.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The container fields that all Deployments share. */}}
{{- define "workspace-routing.container" -}}
image: {{ quote .Values.image }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
livenessProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 20
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 3
  timeoutSeconds: 3
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}
