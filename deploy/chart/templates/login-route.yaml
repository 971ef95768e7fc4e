{{- $route := .Values.login.route }}
{{- if and .Values.login.enabled $route.enabled }}
{{- $config := include "workspace-routing.config" . | fromYaml }}
{{- $host := (urlParse .Values.login.url).hostname | quote }}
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
metadata:
  name: workspace-routing-login
  namespace: {{ quote .Release.Namespace }}
  {{- with get $config "cluster.routing.labels" | fromYaml }}
  labels:
    {{- range $key, $value := . }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
  {{- end }}
  {{- with mergeOverwrite $annotations ($route.annotations | default dict) }}
  annotations: {{ toJson . }}
  {{- end }}
{{- if eq $platform "route" }}
apiVersion: route.openshift.io/v1
kind: Route
spec:
  host: {{ $host }}
  to: {kind: Service, name: workspace-routing-login}
  port: {targetPort: http}
  {{- if ne (get $config "cluster.routing.tls") "external" }}
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
  {{- end }}
{{- else if eq $platform "gateway" }}
{{- $parent := include "workspace-routing.loginParent" . | split "/" }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
spec:
  hostnames: [{{ $host }}]
  parentRefs:
    - namespace: {{ quote $parent._0 }}
      name: {{ quote $parent._1 }}
      {{- with $parent._2 }}
      sectionName: {{ quote . }}
      {{- end }}
  rules:
    - backendRefs:
        - {name: workspace-routing-login, port: 8080}
      {{- with $profile.timeouts }}
      timeouts: {{ toJson . }}
      {{- end }}
{{- else }}
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  {{- with get $config "ingress.class" }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $profile.tls }}
  {{- with $route.tlsSecretName | default (get $config "ingress.tls_secret" | trim) }}
  tls: [{hosts: [{{ $host }}], secretName: {{ quote . }}}]
  {{- else }}
  tls: {{ toJson . }}
  {{- end }}
  {{- end }}
  rules:
    - host: {{ $host }}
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
