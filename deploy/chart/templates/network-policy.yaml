{{- /* An upgrade with --reuse-values has no defaults for values that are new. */}}
{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- $dns := dict "ports" (list (dict "port" 53 "protocol" "UDP") (dict "port" 53) (dict "port" 5353 "protocol" "UDP") (dict "port" 5353)) }}
{{- $apiServerPorts := list }}
{{- range $policy.apiServerPorts | default (list 443 6443 8443) }}{{ $apiServerPorts = append $apiServerPorts (dict "port" .) }}{{ end }}
{{- $everyPod := list $dns (dict "ports" $apiServerPorts) }}
{{- $metricsFrom := $policy.metricsFrom | default list }}

{{- /* A sidecar has the first port from 14180 that none of its workspace's endpoints uses. */}}
{{- $sidecars := dict "to" (list (dict "namespaceSelector" dict)) "ports" (list (dict "port" 14180 "endPort" 14279)) }}
{{- $rules := dict "workspace-routing" (dict
  "ingress" (list (dict "from" $metricsFrom "ports" (list (dict "port" 8080))))
  "egress" (append $everyPod $sidecars)) }}

{{- /* Routers and the API server often call from outside the pod network, so these two ports are open to every source. */}}
{{- if .Values.login.enabled }}
{{- $issuer := urlParse .Values.login.issuer }}
{{- $issuerPort := regexFind ":[0-9]+$" $issuer.host | trimPrefix ":" | default (ternary "80" "443" (eq $issuer.scheme "http")) | atoi }}
{{- $_ := set $rules "workspace-routing-login" (dict
  "ingress" (list (dict "ports" (list (dict "port" 8080))) (dict "from" $metricsFrom "ports" (list (dict "port" 8082))))
  "egress" (append $everyPod (dict "ports" (uniq (list (dict "port" 443) (dict "port" $issuerPort)))))) }}
{{- end }}
{{- if (.Values.injector | default dict).enabled }}
{{- $_ := set $rules "workspace-routing-injector" (dict "ingress" (list (dict "ports" (list (dict "port" 9443)))) "egress" $everyPod) }}
{{- end }}

{{- range $name, $rule := $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  policyTypes: [Ingress, Egress]
  ingress: {{- toYaml $rule.ingress | nindent 4 }}
  egress: {{- concat $rule.egress ($policy.extraEgress | default list) | toYaml | nindent 4 }}
{{- end }}
{{- end }}
