# The login service for OpenShift's own OAuth server. Replace workspaces.apps.example.com with the login host.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../login
  - controller-rbac.yaml
  - rbac.yaml
  - route.yaml
patches:
  - path: patch.yaml
