{{- /* An upgrade with --reuse-values has no defaults for values that are new. */}}
{{- $rbac := .Values.rbac | default dict }}
{{- $roles := include "workspace-routing.roles" . | fromJsonArray }}

{{- $accounts := list }}
{{- range $roles }}{{ $accounts = append $accounts .account }}{{ end }}
{{- range compact $accounts | uniq }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ . }}
  namespace: {{ quote $.Release.Namespace }}
  {{- if and (eq . "workspace-routing-login") (include "workspace-routing.accountIsClient" $) }}
  annotations:
    # This makes the ServiceAccount an OAuth client.
    serviceaccounts.openshift.io/oauth-redirecturi.login: {{ include "workspace-routing.redirectURI" $ | quote }}
  {{- end }}
{{- end }}

{{- if dig "create" true $rbac }}
{{- range $role := $roles }}
{{- $namespace := ternary $.Release.Namespace "" (eq .kind "Role") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata:
  name: {{ .name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- with .labels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
rules:
  {{- range .rules }}
  # {{ .why }}
  - apiGroups: [{{ .apiGroup | default `""` }}]
    resources: [{{ join ", " .resources }}]
    {{- with .resourceNames }}
    resourceNames: {{ toJson . }}
    {{- end }}
    verbs: [{{ join ", " .verbs }}]
  {{- else }} []
  {{- end }}
{{- if .bound }}
---
{{ include "workspace-routing.binding" (list $ $role $namespace) }}
{{- end }}

{{- if eq .name "workspace-routing-tenant" }}
{{- $tenants := list }}
{{- range $rbac.namespaces }}{{ $tenants = append $tenants (include "workspace-routing.text" .) }}{{ end }}
{{- range uniq $tenants }}
---
{{ include "workspace-routing.binding" (list $ $role .) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
