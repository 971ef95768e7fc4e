# Generated from config/openshift/rbac.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-openshift
rules:
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [route.openshift.io]
    resources: [routes/custom-host]
    verbs: [create, update]
  - apiGroups: [config.openshift.io]
    resources: [ingresses]
    resourceNames: [cluster]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # Class openshift-oauth grants this to owners. Because the controller holds it too, it needs neither escalate nor bind.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceendpoints]
    verbs: [open]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-openshift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-openshift
subjects:
  - kind: ServiceAccount
    name: workspace-routing
    namespace: workspace-routing
