apiVersion: workspace.devfile.io/v1alpha2
kind: DevWorkspace
metadata:
  name: shop
  namespace: ana-che
spec:
  started: true
  routingClass: che
  contributions:
    - name: editor
      kubernetes:
        name: che-code-shop
  template:
    variables:
      base: app
    components:
      - name: tools
        container:
          image: registry.example.com/tools
          endpoints:
            - name: web
              targetPort: 8080
              path: /{{base}}/
