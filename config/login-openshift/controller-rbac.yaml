# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-openshift
  namespace: workspace-routing
rules:
  # Read the default router's certificate chain, so that sidecars trust the login host.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["kube-root-ca.crt"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing-openshift
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing-openshift
subjects:
  - kind: ServiceAccount
    name: workspace-routing
    namespace: workspace-routing
