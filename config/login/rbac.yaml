# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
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
  # Decide who may open a workspace. Get is for routings that are too large to cache.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch]
  # Make and take back shares for owners, and open and close ports for members too. The login service faces the internet, so it may write nothing else in users' namespaces.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares]
    verbs: [list, watch, create, delete]
  # Identify a ServiceAccount by its token, and with OpenShift's login a person too. A review stores nothing.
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
  # Read the config.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["workspace-routing"]
    verbs: [list, watch]
  # Refuse blocked people. Someone who takes over the login service cannot lift a block.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceblocks]
    verbs: [list, watch]
  # Record sign-outs, and refuse the sessions that they ended.
  - apiGroups: [workspacerouting.io]
    resources: [workspacesignouts]
    verbs: [get, list, watch, create, update]
  # Ask the controller to start, stop or hold a workspace.
  - apiGroups: [workspacerouting.io]
    resources: [workspacerequests]
    verbs: [list, watch, create]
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
