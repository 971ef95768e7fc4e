---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: workspaceshares.workspacerouting.io
spec:
  group: workspacerouting.io
  names:
    kind: WorkspaceShare
    listKind: WorkspaceShareList
    plural: workspaceshares
    shortNames:
    - wrs
    singular: workspaceshare
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.routing
      name: Routing
      type: string
    - jsonPath: .spec.endpoint
      name: Endpoint
      type: string
    - jsonPath: .spec.port
      name: Port
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
      type: string
    - jsonPath: .status.url
      name: URL
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: WorkspaceShare gives temporary access to one endpoint or port
          of a workspace in class oidc.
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
            description: What to share, and with whom.
            properties:
              appHost:
                description: |-
                  The Host header that the app on a port gets: localhost, which is the default, or public, for an app that builds its own URLs
                  from that header. A port gets the public host if any of its shares asks for that.
                enum:
                - localhost
                - public
                type: string
              endpoint:
                description: The name of a protected public endpoint of the routing.
                  Set either this or port.
                maxLength: 63
                type: string
              expiresAt:
                description: When the share expires. It never lasts longer than shares.max_duration
                  from its creation.
                format: date-time
                type: string
                x-kubernetes-validations:
                - message: give a time such as 2030-01-01T12:00:00Z
                  rule: self > timestamp('2000-01-01T00:00:00Z')
              groups:
                description: The groups to give access to, as the identity provider
                  names them.
                items:
                  maxLength: 320
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              linkDigest:
                description: The SHA-256 digest, in hex, of a share link's secret.
                  The admin has to allow links.
                pattern: ^([0-9a-fA-F]{64})?$
                type: string
              note:
                description: The owner's label for the share, such as whom a link
                  was sent to. Guests do not see it.
                maxLength: 200
                type: string
              path:
                description: The path that the link in pathLinkDigest opens, with
                  all paths below it, such as /hooks/git. Such a share names nobody
                  else.
                maxLength: 256
                pattern: ^/[-A-Za-z0-9._~:@=,+/]*$
                type: string
              pathLinkDigest:
                description: The SHA-256 digest, in hex, of the secret of a link that
                  needs no cookie, as for a webhook. The admin has to allow links.
                pattern: ^[0-9a-fA-F]{64}$
                type: string
              port:
                description: A port of the pod that the routing does not list. If
                  the share names nobody, only the workspace's own people have access.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              routing:
                description: The WorkspaceRouting, in the same namespace. Immutable.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: routing is immutable
                  rule: self == oldSelf
              users:
                description: The users to give access to, identified in the same way
                  as the routing's owner.
                items:
                  maxLength: 320
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
            required:
            - routing
            type: object
            x-kubernetes-validations:
            - message: give either endpoint or port
              rule: (has(self.endpoint) && size(self.endpoint) > 0) != has(self.port)
            - message: a share of an endpoint needs users, groups, a linkDigest or
                a pathLinkDigest
              rule: has(self.port) || has(self.users) && size(self.users) > 0 || has(self.groups)
                && size(self.groups) > 0 || has(self.linkDigest) && size(self.linkDigest)
                > 0 || has(self.pathLinkDigest)
            - message: give path and pathLinkDigest together
              rule: has(self.path) == has(self.pathLinkDigest)
            - message: a path limits only its own link, so put users, groups and linkDigest
                into another share
              rule: '!has(self.path) || (!has(self.users) || size(self.users) == 0)
                && (!has(self.groups) || size(self.groups) == 0) && (!has(self.linkDigest)
                || size(self.linkDigest) == 0)'
            - message: appHost is for a port; an endpoint has the attribute appHost
                in its routing
              rule: has(self.port) || !has(self.appHost)
          status:
            description: Whether the share works.
            properties:
              expiresAt:
                description: When the share expires, with shares.max_duration applied.
                format: date-time
                type: string
              message:
                description: What the share waits for, what is wrong with it, or a
                  note about it.
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                description: Preparing until the URL is available, then Ready. Failed
                  when a person has to act.
                enum:
                - Preparing
                - Ready
                - Failed
                - Expired
                type: string
              url:
                description: The URL of the endpoint or the port.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
