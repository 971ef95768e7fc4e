apiVersion: v1
kind: ServiceAccount
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector
rules:
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch]
  # The injector fits a sidecar's resources to the LimitRanges of the pod's namespace.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  # The injector writes its own caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [workspace-routing-injector]
    verbs: [get, list, watch, patch]
  # The injector loads the config as the controller does, which needs the router's class and the apps domain.
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
  - apiGroups: [config.openshift.io]
    resources: [ingresses]
    resourceNames: [cluster]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-injector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-injector
subjects:
  - kind: ServiceAccount
    name: workspace-routing-injector
    namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [workspace-routing]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [workspace-routing-injector]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing-injector
subjects:
  - kind: ServiceAccount
    name: workspace-routing-injector
    namespace: workspace-routing
