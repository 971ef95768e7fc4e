# Generated from config/login/rbac.yaml by make generate. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-login
rules:
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    # The login service needs get for routings that are too large to cache.
    verbs: [get, list, watch]
  # The login service faces the internet, so shares are all that it may write in users' namespaces.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares]
    verbs: [list, watch, create, delete]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-login
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-login
subjects:
  - kind: ServiceAccount
    name: workspace-routing-login
    namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [workspace-routing]
    verbs: [list, watch]
  # Someone who takes over the login service must not be able to lift a block.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceblocks]
    verbs: [list, watch]
  - apiGroups: [workspacerouting.io]
    resources: [workspacesignouts]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing-login
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing-login
subjects:
  - kind: ServiceAccount
    name: workspace-routing-login
    namespace: workspace-routing
