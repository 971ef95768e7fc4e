{{- /* An upgrade with --reuse-values has no defaults for values that are new. */}}
{{- $injector := .Values.injector | default dict }}
{{- if $injector.enabled }}
{{ include "workspace-routing.generated" (list . "injector-webhook") | replace "!= 'workspace-routing'" (printf "!= '%s'" .Release.Namespace) }}
---
{{ include "workspace-routing.generated" (list . "injector-disruption-budget") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing-injector
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: workspace-routing-injector
spec:
  replicas: {{ dig "replicas" 2 $injector }}
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-injector
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      {{- include "workspace-routing.podMetadata" (list . "injector") | nindent 6 }}
    spec:
      {{- include "workspace-routing.pod" (list . "injector") | nindent 6 }}
      terminationGracePeriodSeconds: 20
      containers:
        - name: injector
          args:
            - injector
            {{- with $injector.certificateLifetime }}
            - --certificate-lifetime={{ . }}
            {{- end }}
          ports:
            - {name: https, containerPort: 9443}
            - {name: health, containerPort: 8081}
          resources: {{ toJson $injector.resources }}
          {{- include "workspace-routing.container" (list . "injector") | nindent 10 }}
{{- end }}
