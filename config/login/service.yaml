apiVersion: v1
kind: Service
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
spec:
  selector:
    app.kubernetes.io/name: workspace-routing-login
  ports:
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
