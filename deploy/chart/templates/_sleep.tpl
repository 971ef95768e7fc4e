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

{{/* Takes two CEL expressions for maps, and a list of keys. Returns a CEL test that the maps differ in no other key. */}}
{{- define "workspace-routing.sameExcept" -}}
{{- printf "%[1]s.all(k, k in %[3]s || k in %[2]s && %[1]s[k] == %[2]s[k]) && %[2]s.all(k, k in %[3]s || k in %[1]s)" (index . 0) (index . 1) (toJson (index . 2)) -}}
{{- end -}}
