# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-openshift
rules:
  # Notice changes to the Routes that it made, and whether they are admitted.
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [list, watch]
  # Read the apps domain.
  - apiGroups: [config.openshift.io]
    resources: [ingresses]
    resourceNames: ["cluster"]
    verbs: [get, list, watch]
  # Notice changes to the Roles and RoleBindings that it made.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch]
  # Keep a workspace's Routes.
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [get, create, patch, delete]
  # Choose a Route's host.
  - apiGroups: [route.openshift.io]
    resources: [routes/custom-host]
    verbs: [create, update]
  # Let a workspace's owner and members through the login of class openshift-oauth.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, create, patch, delete]
  # Those Roles grant this right. Because the controller holds it too, it needs neither escalate nor bind.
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
