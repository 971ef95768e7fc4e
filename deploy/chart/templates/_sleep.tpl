{{/* Returns the kinds of workload that may be stopped and started, as a JSON array. It is empty unless sleep is enabled. */}}
{{- define "workspace-routing.sleepKinds" -}}
{{- /* An upgrade with --reuse-values has no defaults for values that are new. */ -}}
{{- $sleep := .Values.sleep | default dict -}}
{{- $kinds := dig "kinds" (list "Deployment" "StatefulSet") $sleep -}}
{{- $known := list "Deployment" "StatefulSet" "Sandbox" "Notebook" "DevWorkspace" -}}
{{- range $kinds -}}
  {{- if not (has . $known) }}{{ fail (printf "sleep.kinds has %q, which is none of %s" . (join ", " $known)) }}{{ end -}}
{{- end -}}
{{- if not $sleep.enabled -}}
  {{- $kinds = list -}}
{{- else if empty $kinds -}}
  {{- fail "sleep.enabled is true, but sleep.kinds is empty: name a kind, or set sleep.enabled to false" -}}
{{- end -}}
{{- uniq $kinds | toJson -}}
{{- end -}}
