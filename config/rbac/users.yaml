# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Manage routings and shares. The status is left out, so that users cannot publish URLs of their own making.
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
  # Read routings and shares.
  - apiGroups: [workspacerouting.io]
    resources: [workspaceroutings, workspaceshares]
    verbs: [get, list, watch]
