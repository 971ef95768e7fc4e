apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
spec:
  host: workspaces.apps.example.com
  to: {kind: Service, name: workspace-routing-login}
  port: {targetPort: http}
  wildcardPolicy: None
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
