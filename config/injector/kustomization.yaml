apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - rbac-openshift.yaml
  - webhook.yaml
  - deployment.yaml
  - disruption-budget.yaml
