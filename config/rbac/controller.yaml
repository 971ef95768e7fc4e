apiVersion: v1
kind: ServiceAccount
metadata:
  name: workspace-routing
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing
rules:
  - apiGroups: [""]
    resources: [services, secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch, create, patch, delete]
  # Patch records the default class on a routing if that class has a login.
  # The other writes maintain one WorkspaceRouting for each DevWorkspaceRouting.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch, create, update, patch, delete]
  # An owner reference that blocks deletion needs update on the owner's finalizers.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings/status, workspaceroutings/finalizers]
    verbs: [update]
  # Patch binds a share to its routing.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares]
    verbs: [list, watch, patch, delete]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares/status]
    verbs: [update]
  # A Service's EndpointSlices list the pods whose sidecars the controller calls.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings]
    verbs: [get, list, watch]
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings/status, devworkspaceroutings/finalizers]
    verbs: [update]
  # A DevWorkspace's annotations say who has access.
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspaces]
    verbs: [get, list, watch]
  # The IngressClass or GatewayClass identifies the router.
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
  # On EKS Auto Mode, these say whether the Ingresses share one load balancer.
  - apiGroups: [eks.amazonaws.com]
    resources: [ingressclassparams]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing
subjects:
  - kind: ServiceAccount
    name: workspace-routing
    namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing
  namespace: workspace-routing
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [workspace-routing]
    verbs: [get, list, watch]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceblocks]
    verbs: [list, watch]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceblocks/status]
    verbs: [update]
  # Delete removes a person's record once all of its entries have expired.
  - apiGroups: [workspacerouting.io]
    resources: [workspacesignouts]
    verbs: [list, watch, delete]
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [workspace-routing]
    verbs: [get, update]
  # Leader election writes core events.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing
subjects:
  - kind: ServiceAccount
    name: workspace-routing
    namespace: workspace-routing
