{{/*
A Route, Ingress or HTTPRoute to the login service. It takes a dict:
  root, name, hosts, annotations
  profile  what the router needs, from generated/routers.yaml
  secret   for an Ingress, a Secret that comes before ingress.tls_secret
  parent   for an HTTPRoute, a Gateway that comes before gateway.parent
*/}}
{{- define "workspace-routing.route" -}}
{{- $config := include "workspace-routing.config" .root | fromYaml -}}
{{- $platform := include "workspace-routing.platform" .root -}}
metadata:
  name: {{ .name }}
  namespace: {{ quote .root.Release.Namespace }}
  {{- with get $config "cluster.routing.labels" | fromYaml }}
  labels:
    {{- range $key, $value := . }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
  {{- end }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- if eq $platform "route" }}
apiVersion: route.openshift.io/v1
kind: Route
spec:
  host: {{ first .hosts | quote }}
  to: {kind: Service, name: workspace-routing-login}
  port: {targetPort: http}
  wildcardPolicy: None
  {{- if ne (get $config "cluster.routing.tls") "external" }}
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
  {{- end }}
{{- else if eq $platform "gateway" }}
{{- $parent := include "workspace-routing.parent" (list .root .parent) | split "/" }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
spec:
  hostnames: {{ toJson .hosts }}
  parentRefs:
    - namespace: {{ quote $parent._0 }}
      name: {{ quote $parent._1 }}
      {{- with $parent._2 }}
      sectionName: {{ quote . }}
      {{- end }}
  rules:
    - backendRefs:
        - {name: workspace-routing-login, port: 8080}
      {{- with .profile.timeouts }}
      timeouts: {{ toJson . }}
      {{- end }}
{{- else }}
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  {{- with get $config "ingress.class" }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .profile.tls }}
  {{- with .secret | default (get $config "ingress.tls_secret" | trim) }}
  tls: [{hosts: {{ toJson $.hosts }}, secretName: {{ quote . }}}]
  {{- else }}
  tls: {{ toJson .profile.tls }}
  {{- end }}
  {{- end }}
  rules:
    {{- range .hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: workspace-routing-login
                port: {name: http}
    {{- end }}
{{- end }}
{{- end -}}
