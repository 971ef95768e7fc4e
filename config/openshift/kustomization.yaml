apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../controller
  - rbac.yaml
patches:
  - path: tenant-patch.yaml
