# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector-openshift
rules:
  # Keep the OAuth redirect annotations on the ServiceAccount of a workspace's pod.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-injector-openshift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-injector-openshift
subjects:
  - kind: ServiceAccount
    name: workspace-routing-injector
    namespace: workspace-routing
