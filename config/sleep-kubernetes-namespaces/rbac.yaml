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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-tenant
rules:
  # Keep a workspace's Services.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, patch, delete]
  # Keep a workspace's Ingresses.
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, create, patch, delete]
  # Keep other pods from going around a workspace's login.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete]
  # Keep a workspace's HTTPRoutes.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, create, patch, delete]
  # Keep the Secret with a workspace's cookie key, access policy and URL file, and check its certificates.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  # An owner reference that blocks deletion needs update on the owner's finalizers.
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings/finalizers]
    verbs: [update]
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
