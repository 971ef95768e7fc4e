# Generated from config/crd/workspacerouting.io_workspacesignouts.yaml by make generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: workspacesignouts.workspacerouting.io
spec:
  group: workspacerouting.io
  names:
    kind: WorkspaceSignOut
    listKind: WorkspaceSignOutList
    plural: workspacesignouts
    singular: workspacesignout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
          WorkspaceSignOut records the logins that one person has ended before they expired. The login service writes it in the
          controller's namespace, and the controller deletes it once all of its entries have expired.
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
            description: Whose logins have ended, and which.
            properties:
              logins:
                description: The ended logins, the oldest first.
                items:
                  description: EndedLogin is a browser's or a terminal's login that
                    is no longer valid.
                  properties:
                    expiresAt:
                      description: When the login would have expired at the latest.
                        The entry is not needed after that.
                      format: date-time
                      type: string
                    id:
                      description: The identifier of the login. For a workspace, it
                        is the one that the browser has there.
                      maxLength: 64
                      type: string
                    workspace:
                      description: The routing's namespace and name, with a slash
                        between them. It is empty for a login at the login service
                        itself.
                      maxLength: 317
                      type: string
                  required:
                  - expiresAt
                  - id
                  type: object
                maxItems: 256
                type: array
              user:
                description: The person.
                maxLength: 320
                type: string
            required:
            - user
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
