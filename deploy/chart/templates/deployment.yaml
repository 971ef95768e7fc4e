apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: workspace-routing
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      {{- include "workspace-routing.podMetadata" (list . "controller") | nindent 6 }}
    spec:
      {{- include "workspace-routing.pod" (list . "controller") | nindent 6 }}
      containers:
        - name: controller
          args: [--leader-elect]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          resources: {{ toJson .Values.resources }}
          {{- include "workspace-routing.container" (list . "controller") | nindent 10 }}
