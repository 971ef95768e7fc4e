# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-sleep
rules:
  # Find the Deployments that have the label workspacerouting.io/sleeps-with. RBAC cannot limit a list to a label.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  # Find the StatefulSets that have the label workspacerouting.io/sleeps-with.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  # Stop and start a Deployment. This subresource changes nothing but the number of replicas.
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [patch]
  # Stop and start a StatefulSet.
  - apiGroups: [apps]
    resources: [statefulsets/scale]
    verbs: [patch]
  # Say why a start fails, such as for a missing image.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-sleep
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-sleep
subjects:
  - kind: ServiceAccount
    name: workspace-routing
    namespace: workspace-routing
