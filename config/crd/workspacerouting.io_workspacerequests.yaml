---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: workspacerequests.workspacerouting.io
spec:
  group: workspacerouting.io
  names:
    kind: WorkspaceRequest
    listKind: WorkspaceRequestList
    plural: workspacerequests
    singular: workspacerequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.namespace
      name: Workspace Namespace
      type: string
    - jsonPath: .spec.routing
      name: Routing
      type: string
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorkspaceRequest asks the controller to start or stop a workspace, or to keep it awake. The login service creates it in the
          controller's namespace. The controller writes the result to the routing's status, and then deletes the request.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: What to do, and with which workspace. Immutable.
            properties:
              action:
                description: Start, Stop, KeepAwake, or Wake, which starts the workspace
                  only if it has stopped for being idle.
                enum:
                - Start
                - Wake
                - Stop
                - KeepAwake
                type: string
              holdSeconds:
                description: For KeepAwake, the length of the hold in seconds. It
                  replaces an earlier hold by a person, and 0 only ends that.
                format: int32
                minimum: 0
                type: integer
              namespace:
                description: The routing's namespace.
                maxLength: 63
                type: string
              routing:
                description: The routing's name.
                maxLength: 253
                type: string
              routingUid:
                description: The routing's UID, so that the request does not apply
                  to a later routing of the same name.
                maxLength: 64
                type: string
              user:
                description: Who has asked.
                maxLength: 320
                type: string
            required:
            - action
            - namespace
            - routing
            - routingUid
            - user
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
