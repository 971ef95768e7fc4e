---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: workspaceblocks.workspacerouting.io
spec:
  group: workspacerouting.io
  names:
    kind: WorkspaceBlock
    listKind: WorkspaceBlockList
    plural: workspaceblocks
    singular: workspaceblock
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .spec.unblockedAt
      name: Unblocked
      type: string
    - jsonPath: .status.confirmed
      name: Confirmed
      type: integer
    - jsonPath: .status.unconfirmed
      name: Unconfirmed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorkspaceBlock keeps a person or a ServiceAccount out of every workspace in class oidc. It counts only in the controller's
          namespace. Lift it with the command unblock: deleting it would make the person's old sessions valid again.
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
            description: Who is blocked, and since when.
            properties:
              blockedAt:
                description: When the block began, if that is later than the object's
                  creation.
                format: date-time
                type: string
                x-kubernetes-validations:
                - message: give a time such as 2030-01-01T12:00:00Z
                  rule: self > timestamp('2000-01-01T00:00:00Z')
              unblockedAt:
                description: When the block was lifted. The person can log in again,
                  and their earlier logins, shares and links stay invalid.
                format: date-time
                type: string
                x-kubernetes-validations:
                - message: give a time such as 2030-01-01T12:00:00Z
                  rule: self > timestamp('2000-01-01T00:00:00Z')
              user:
                description: The person or the ServiceAccount, named as in a routing's
                  access list. Immutable.
                maxLength: 320
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: user is immutable
                  rule: self == oldSelf
            required:
            - user
            type: object
            x-kubernetes-validations:
            - message: unblockedAt cannot go back; to block again, use the command
                block
              rule: '!has(oldSelf.unblockedAt) || (has(self.unblockedAt) ? self.unblockedAt
                >= oldSelf.unblockedAt : has(self.blockedAt) && self.blockedAt >=
                oldSelf.unblockedAt)'
            - message: blockedAt cannot go back
              rule: '!has(oldSelf.blockedAt) || has(self.blockedAt) && self.blockedAt
                >= oldSelf.blockedAt'
            - message: unblockedAt has to be later than blockedAt
              rule: '!has(self.blockedAt) || !has(self.unblockedAt) || self.unblockedAt
                > self.blockedAt'
          status:
            description: Which workspaces have confirmed the spec.
            properties:
              confirmed:
                description: How many workspaces have confirmed. Only those that name
                  the person or any group are counted.
                format: int32
                type: integer
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              unconfirmed:
                description: How many of those workspaces have not confirmed.
                format: int32
                type: integer
              workspaces:
                description: The workspaces, with the unconfirmed ones first.
                items:
                  description: BlockedWorkspace is the state of a block in one workspace.
                  properties:
                    message:
                      description: Why the workspace has not confirmed.
                      type: string
                    name:
                      description: The routing's namespace and name, with a slash
                        between them.
                      type: string
                    state:
                      description: |-
                        Confirmed if every running pod has the block. Pending while the controller is delivering it. Delayed if the kubelet delivers
                        it, within two minutes. NeedsRestart if a pod's sidecar may be too old to enforce it. Failed if the policy cannot be written.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                maxItems: 2000
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
