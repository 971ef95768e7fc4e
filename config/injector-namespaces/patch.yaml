# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector
rules:
  # Find a pod's routings and their pod additions.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch]
  # Fit a sidecar's resources to the LimitRanges of the pod's namespace.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  # Write its own caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: ["workspace-routing-injector"]
    verbs: [get, list, watch, patch]
  # Recognise the router, to load the config as the controller does.
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list]
  # Recognise the router, to load the config as the controller does.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
  # Read the apps domain, to load the config as the controller does. Only OpenShift has this resource.
  - apiGroups: [config.openshift.io]
    resources: [ingresses]
    resourceNames: ["cluster"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector-openshift
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
rules:
  # Read the config.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["workspace-routing"]
    verbs: [get, list, watch]
  # Keep its own certificates.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["workspace-routing-injector"]
    verbs: [get, list, watch, update]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
spec:
  template:
    metadata:
      annotations:
        "workspacerouting.io/rbac-digest": "a70c6966503a2e090bd1d96b149950fe5492b20848f18348cc9e391262a437cb"
