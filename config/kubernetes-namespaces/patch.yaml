# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing
  labels:
    workspacerouting.io/scope: namespaces
rules:
  # Serve routings. Patch records the default class on a routing if that class has a login.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch, patch]
  # Keep one WorkspaceRouting for each DevWorkspaceRouting.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [create, update, delete]
  # Report URLs and conditions. An owner reference that blocks deletion needs update on the owner's finalizers.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings/status, workspaceroutings/finalizers]
    verbs: [update]
  # Apply shares, tie each to its routing, and delete those that have expired or have no routing.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares]
    verbs: [list, watch, patch, delete]
  # Report whether a share is in force.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares/status]
    verbs: [update]
  # Record Events about the objects that it serves.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # Notice changes to the Services that it made.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # Notice changes to the Ingresses that it made, and their addresses.
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  # Notice changes to the NetworkPolicies that it made.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  # Notice changes to the HTTPRoutes that it made, and whether they are accepted.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [list, watch]
  # Recognise the router.
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list]
  # Recognise the router.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
  # On EKS Auto Mode, learn whether the Ingresses share one load balancer.
  - apiGroups: [eks.amazonaws.com]
    resources: [ingressclassparams]
    verbs: [get]
  # Find the pods whose sidecars it calls, and report whether one is ready.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # Notice at once that a namespace has been bound or unbound.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [list, watch]
  # Serve DevWorkspaces.
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings]
    verbs: [get, list, watch]
  # Give the DevWorkspace Operator the URLs and the pod additions.
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings/status]
    verbs: [update]
  # Read a DevWorkspace's phase, and the annotations that say who has access.
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspaces]
    verbs: [get, list, watch]
  # Read the annotation or label che.eclipse.org/username, which names the default owner of a namespace's DevWorkspaces.
  - apiGroups: [""]
    resources: [namespaces]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing
  namespace: workspace-routing
rules:
  # Read the config.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["workspace-routing"]
    verbs: [get, list, watch]
  # Apply blocks.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceblocks]
    verbs: [list, watch]
  # Report which workspaces have confirmed a block.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceblocks/status]
    verbs: [update]
  # Apply sign-outs, and delete a person's record once all of its entries have expired.
  - apiGroups: [workspacerouting.io]
    resources: [workspacesignouts]
    verbs: [list, watch, delete]
  # Answer requests to start, stop or hold a workspace. They change nothing without the rights to workloads.
  - apiGroups: [workspacerouting.io]
    resources: [workspacerequests]
    verbs: [list, watch, delete]
  # Create the lease for leader election. RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # Hold the lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["workspace-routing"]
    verbs: [get, update]
  # Leader election writes core Events.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # See whether the login service has a signing key.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["workspace-routing-signing-keys"]
    verbs: [get]
  # Create the first signing key. RBAC cannot limit create to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing
  namespace: workspace-routing
spec:
  template:
    metadata:
      annotations:
        "workspacerouting.io/rbac-digest": "a6e358f10347b6dfcba90603b6897e7ab26512b560f7f3913c2f2b9e89af59f5"
