# The roles of release 0b1b060.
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
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings/status, workspaceroutings/finalizers]
    verbs: [update]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares]
    verbs: [list, watch, patch, delete]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares/status]
    verbs: [update]
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings]
    verbs: [get, list, watch]
  - apiGroups: [controller.devfile.io]
    resources: [devworkspaceroutings/status, devworkspaceroutings/finalizers]
    verbs: [update]
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspaces]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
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
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [workspace-routing]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings, workspaceshares]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings, workspaceshares]
    verbs: [get, list, watch]
---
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
  - apiGroups: [workspacerouting.io]
    resources: [workspaceendpoints]
    verbs: [open]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-login
rules:
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch]
  - apiGroups: [workspacerouting.io]
    resources: [workspaceshares]
    verbs: [list, watch, create, delete]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-injector
rules:
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [workspace-routing-injector]
    verbs: [get, list, watch, patch]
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
kind: ClusterRole
metadata:
  name: workspace-routing-injector-openshift
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, patch]
