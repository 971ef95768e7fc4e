# Enough of the DevWorkspace Operator's other CRD to hold annotations, a spec and a status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devworkspaces.workspace.devfile.io
spec:
  group: workspace.devfile.io
  names: {kind: DevWorkspace, plural: devworkspaces}
  scope: Namespaced
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
