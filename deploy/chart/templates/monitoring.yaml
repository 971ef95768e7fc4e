{{- if .Values.serviceMonitor.enabled }}
{{- $ports := dict "workspace-routing" 8080 }}
{{- if .Values.login.enabled }}{{ $_ := set $ports "workspace-routing-login" 8082 }}{{ end }}
{{- range $name, $port := $ports }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ quote $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: {{ $name }}
spec:
  selector:
    app.kubernetes.io/name: {{ $name }}
  ports:
    - {name: metrics, port: {{ $port }}, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson $.Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  endpoints:
    - port: metrics
{{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $rule := include "workspace-routing.generated" (list . "alerts") | fromYaml }}
{{- $_ := set $rule.metadata "labels" .Values.prometheusRule.labels }}
---
{{ toYaml $rule }}
{{- end }}
