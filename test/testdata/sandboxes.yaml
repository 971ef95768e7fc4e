# Enough of agent-sandbox's CRD to hold a spec with its defaults, and a status. The second version stands for any other that is served.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxes.agents.x-k8s.io
spec:
  group: agents.x-k8s.io
  names: {kind: Sandbox, plural: sandboxes}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                operatingMode: {type: string, enum: [Running, Suspended], default: Running}
                shutdownPolicy: {type: string, default: Retain}
                podTemplate: {type: object, x-kubernetes-preserve-unknown-fields: true}
                volumeClaimTemplates: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
