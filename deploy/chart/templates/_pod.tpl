{{/*
These templates take the root and a component: controller, login or injector. A setting under the component's name
comes before the same setting at the top level.
*/}}

{{/* Returns the name of the component's Deployment and ServiceAccount. */}}
{{- define "workspace-routing.name" -}}
{{- print "workspace-routing-" (last .) | trimSuffix "-controller" -}}
{{- end -}}

{{/* Also takes a setting's name. Returns a JSON array of the values that it has, with the component's last. */}}
{{- define "workspace-routing.levels" -}}
{{- $values := (first .).Values -}}
{{- $found := list -}}
{{- /* An upgrade with --reuse-values has no defaults for values that are new. */ -}}
{{- range $level := list $values (get $values (index . 1) | default dict) -}}
  {{- $value := index $level (last $) -}}
  {{- if not (kindIs "invalid" $value) }}{{ $found = append $found $value }}{{ end -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/* Also takes podLabels or podAnnotations. Returns the merged map as JSON. */}}
{{- define "workspace-routing.mergedMap" -}}
{{- $merged := dict -}}
{{- range include "workspace-routing.levels" . | fromJsonArray -}}
  {{- range $key, $value := . -}}
    {{- $_ := unset $merged $key -}}
    {{- if not (kindIs "invalid" $value) }}{{ $_ := set $merged $key (include "workspace-routing.text" $value) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- toJson $merged -}}
{{- end -}}

{{/* Returns the pod's labels and annotations. */}}
{{- define "workspace-routing.podMetadata" -}}
{{- $name := include "workspace-routing.name" . -}}
{{- $labels := include "workspace-routing.mergedMap" (append . "podLabels") | fromJson -}}
{{- if hasKey $labels "app.kubernetes.io/name" -}}
  {{- fail "podLabels cannot set app.kubernetes.io/name, because the Deployments and Services select their pods by that label" -}}
{{- end -}}
{{- $annotations := include "workspace-routing.mergedMap" (append . "podAnnotations") | fromJson -}}
{{- /* A change of the digest restarts the pods, which then start with the new rights. */ -}}
{{- with include "workspace-routing.changedRules" (list (first .) $name) }}{{ $_ := set $annotations "workspacerouting.io/rbac-digest" . }}{{ end -}}
labels:
  {{- range $key, $value := set $labels "app.kubernetes.io/name" $name }}
  {{ toJson $key }}: {{ toJson $value }}
  {{- end }}
{{- with $annotations }}
annotations:
  {{- range $key, $value := . }}
  {{ toJson $key }}: {{ toJson $value }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* Returns the pod fields that all Deployments share. */}}
{{- define "workspace-routing.pod" -}}
{{- $root := first . -}}
{{- $name := include "workspace-routing.name" . -}}
serviceAccountName: {{ $name }}
securityContext:
  runAsNonRoot: true
  {{- if not (include "workspace-routing.openshift" $root) }}
  runAsUser: 65532
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- with include "workspace-routing.levels" (append . "affinity") | fromJsonArray | last }}
affinity: {{ toJson . }}
{{- end }}
{{- $overNodes := list (dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway") }}
{{- with prepend (include "workspace-routing.levels" (append . "topologySpreadConstraints") | fromJsonArray) $overNodes | last }}
topologySpreadConstraints:
  {{- range . }}
  {{- if kindIs "invalid" .labelSelector }}{{ $_ := set . "labelSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" $name)) }}{{ end }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $root.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Returns the container's variables as a JSON array. */}}
{{- define "workspace-routing.env" -}}
{{- $byName := dict -}}
{{- range $level := include "workspace-routing.levels" (append . "env") | fromJsonArray -}}
  {{- range $key, $entry := $level -}}
    {{- if kindIs "slice" $level -}}
      {{- $_ := set $byName $entry.name $entry -}}
    {{- else if kindIs "invalid" $entry -}}
      {{- $_ := unset $byName $key -}}
    {{- else -}}
      {{- $_ := set $byName $key (dict "name" $key "value" $entry) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $variables := list -}}
{{- range $byName -}}
  {{- /* The kubelet would expand $(NAME) and halve $$. */ -}}
  {{- if hasKey . "value" }}{{ $_ := set . "value" (include "workspace-routing.text" .value | replace "$" "$$") }}{{ end -}}
  {{- $variables = append $variables . -}}
{{- end -}}
{{- toJson $variables -}}
{{- end -}}

{{/* Returns the container fields that all Deployments share. */}}
{{- define "workspace-routing.container" -}}
{{- $values := (first .).Values -}}
image: {{ quote $values.image }}
imagePullPolicy: {{ $values.imagePullPolicy }}
{{- with include "workspace-routing.env" . | fromJsonArray }}
env: {{ toJson . }}
{{- end }}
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
