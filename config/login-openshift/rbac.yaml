# Generated from deploy/chart/permissions.yaml by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-login-openshift
rules:
  # Delete a person's token once it has shown who they are. That takes the token's digest, and OpenShift gives every account this right by default.
  - apiGroups: [oauth.openshift.io]
    resources: [oauthaccesstokens]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing-login-openshift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing-login-openshift
subjects:
  - kind: ServiceAccount
    name: workspace-routing-login
    namespace: workspace-routing
