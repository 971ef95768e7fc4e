apiVersion: apps/v1
kind: Deployment
metadata:
  name: code-server
spec:
  selector:
    matchLabels: {app: code-server}
  template:
    metadata:
      labels: {app: code-server}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      containers: [{name: app, image: app}]
