# Generated from config/kubernetes-namespaces by make generate. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
  name: workspace-routing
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: workspaceroutings.workspacerouting.io
spec:
  group: workspacerouting.io
  names:
    kind: WorkspaceRouting
    listKind: WorkspaceRoutingList
    plural: workspaceroutings
    shortNames:
    - wr
    singular: workspacerouting
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.routingClass
      name: Class
      type: string
    - jsonPath: .status.mainUrl
      name: URL
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.access.owner
      name: Owner
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: WorkspaceRouting lists the endpoints of one workspace and reports
          their URLs.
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
            description: What to expose.
            properties:
              access:
                description: Who may open the protected endpoints, in the classes
                  with a login.
                properties:
                  groups:
                    description: Groups, as the identity provider names them.
                    items:
                      maxLength: 320
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                  owner:
                    description: 'The owner: a user name in class openshift-oauth,
                      a verified email address in class oidc unless oidc.identity
                      is name.'
                    maxLength: 320
                    type: string
                  users:
                    description: Users, identified in the same way as the owner.
                    items:
                      maxLength: 320
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                type: object
              endpoints:
                additionalProperties:
                  description: EndpointList holds the endpoints of one component.
                  items:
                    description: Endpoint has the fields of a devfile 2 endpoint.
                    properties:
                      access:
                        description: Shares this endpoint with more people.
                        properties:
                          groups:
                            description: Groups, as the identity provider names them.
                            items:
                              maxLength: 320
                              minLength: 1
                              type: string
                            maxItems: 256
                            type: array
                          users:
                            description: Users, identified in the same way as the
                              owner.
                            items:
                              maxLength: 320
                              minLength: 1
                              type: string
                            maxItems: 256
                            type: array
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the endpoint's Route, Ingress
                          or HTTPRoute. The admin has to allow each key.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: an annotation key may have 317 characters and a
                            value 4096
                          rule: self.all(k, size(k) <= 317 && size(self[k]) <= 4096)
                      attributes:
                        description: |-
                          Any JSON, copied to the status. The controller reads type: main, discoverable and secure, where
                          true and "true" mean the same; appProtocol: what the app itself speaks, http (the default), https or h2c;
                          appHost: the Host that the app sees behind the login of class oidc, public (the default) or localhost;
                          loginCallbackPath: the one path at which such an app takes a form from its own identity provider; and
                          activityScript: false, which keeps the script that detects input out of the app's pages in a workspace that may sleep.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      exposure:
                        default: public
                        description: 'From where the endpoint can be reached: outside
                          the cluster, inside it, or only inside the pod.'
                        enum:
                        - public
                        - internal
                        - none
                        type: string
                      name:
                        description: The endpoint's name, which may be any printable
                          text.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}]*$
                        type: string
                      path:
                        description: The path, query and fragment of the published
                          URL. All paths of the host are routed, whatever this says.
                        maxLength: 2048
                        type: string
                      protocol:
                        default: http
                        description: |-
                          The protocol that clients use. With https and wss the app itself still speaks its appProtocol, and the admin
                          decides whether the router uses TLS. Protocols tcp and udp get no public URL, except that class oidc gives a secure
                          tcp endpoint a wss URL for the connect command.
                        enum:
                        - http
                        - https
                        - ws
                        - wss
                        - tcp
                        - udp
                        type: string
                      secure:
                        description: Requires a login, in the classes that have one.
                          The attribute secure has the same effect.
                        type: boolean
                      targetPort:
                        description: The port on which the app listens.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    required:
                    - name
                    - targetPort
                    type: object
                  maxItems: 128
                  type: array
                description: |-
                  The endpoints, by component. An endpoint's name is unique in the routing.
                  A component may have 128, or 2560 divided by the number of components if that is less.
                maxProperties: 128
                type: object
                x-kubernetes-validations:
                - message: a component's name may have 63 characters
                  rule: self.all(k, size(k) <= 63)
                - message: 'too many endpoints: a component may have 2560 divided
                    by the number of components'
                  rule: self.all(k, size(self[k]) * size(self) <= 2560)
              podSelector:
                additionalProperties:
                  type: string
                description: The labels of the workspace's pod.
                maxProperties: 32
                minProperties: 1
                type: object
                x-kubernetes-validations:
                - message: a label key may have 317 characters and a value 63
                  rule: self.all(k, size(k) <= 317 && size(self[k]) <= 63)
              routingClass:
                description: |-
                  How to expose the endpoints: basic, cluster, cluster-tls, openshift-oauth or oidc.
                  Any other class is left to another controller. By default the cluster's default class.
                  Immutable, except that a routing in class openshift-oauth may change to oidc.
                maxLength: 63
                type: string
              routingSuffix:
                description: The domain under which hosts are generated, in place
                  of the default one. The admin has to allow it.
                maxLength: 253
                type: string
              serviceAccountName:
                description: The pod's ServiceAccount, for class openshift-oauth.
                  By default the workspace id followed by -sa.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              sleepAfter:
                description: |-
                  The idle time after which the workloads with the label workspacerouting.io/sleeps-with are stopped, in class oidc:
                  a duration of at least 10s, such as 30m or 2d, or never.
                  By default it is the admin's sleep.after, and sleep.max_after caps it.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: give a duration of at least 10s, such as 30m, 8h or 2d,
                    or never
                  rule: self.lowerAscii().matches('^(never|[1-9][0-9]{0,3}d([0-9]{1,4}[hms])*)?$')
                    || self.lowerAscii().matches('^([0-9]{1,6}([.][0-9]+)?[hms])+$')
                    && duration(self.lowerAscii()) >= duration('10s')
              stopped:
                description: |-
                  Stops the workspace. The Services of discoverable endpoints are deleted at once, and the other Services and the
                  routes after the grace period. Starting again gives the same URLs. The workloads that have the label
                  workspacerouting.io/sleeps-with are stopped and started with it, and once they are stopped there is no grace period.
                type: boolean
              workspaceId:
                description: Names the workspace in hosts and object names. Immutable.
                  By default it is made from metadata.name.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - podSelector
            type: object
            x-kubernetes-validations:
            - fieldPath: .workspaceId
              message: workspaceId is immutable
              rule: 'has(self.workspaceId) ? has(oldSelf.workspaceId) && self.workspaceId
                == oldSelf.workspaceId : !has(oldSelf.workspaceId)'
          status:
            description: What is exposed.
            properties:
              appliedShares:
                description: |-
                  The names of the WorkspaceShares in the stored policy, updated once the pods have confirmed it or failed to.
                  A share that has been deleted and is still listed here may still give access.
                items:
                  type: string
                type: array
              conditions:
                description: |-
                  The condition Ready, the condition Degraded while something is wrong that does not change the phase, and in class oidc the
                  condition PolicyApplied. Where the login service is set up, a running workspace with an owner or workloads also has the condition PodReady.
                  One with a workload to stop has the condition MaySleep.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              exposedEndpoints:
                additionalProperties:
                  items:
                    description: ExposedEndpoint is the state of one endpoint.
                    properties:
                      attributes:
                        description: The attributes from the spec. If a routing's
                          attributes exceed 64 KiB, only type, discoverable, secure,
                          appProtocol and appHost.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      internalUrl:
                        description: The endpoint's URL inside the cluster.
                        type: string
                      message:
                        description: What the endpoint waits for, what is wrong with
                          it, or a note about it.
                        type: string
                      name:
                        description: The name as written in the spec.
                        type: string
                      phase:
                        description: The endpoint's own phase.
                        enum:
                        - Preparing
                        - Ready
                        - Failed
                        - Stopped
                        type: string
                      routes:
                        description: The endpoint's Routes, Ingresses or HTTPRoutes.
                          There is normally one, and more after a change of config.
                        items:
                          description: RouteStatus is the state of one Route, Ingress
                            or HTTPRoute.
                          properties:
                            kind:
                              description: Route, Ingress or HTTPRoute.
                              type: string
                            name:
                              description: The object's name.
                              type: string
                            origin:
                              description: The scheme, host and port that the route
                                serves.
                              type: string
                            since:
                              description: When the route entered its state, if that
                                state has a timer.
                              format: date-time
                              type: string
                            state:
                              description: |-
                                Pending until the router reports on the route, and Rejected if the router refuses it. Settling while it waits to
                                replace an older route. Published while it provides the endpoint's URL, or Silent if the router has stopped
                                reporting on it. Retiring once it has been replaced.
                              type: string
                          required:
                          - kind
                          - name
                          - origin
                          - state
                          type: object
                        type: array
                      service:
                        description: The Service and the port that internalUrl leads
                          to. After a stop, the Service that has not been deleted
                          yet.
                        properties:
                          name:
                            description: The Service's name.
                            type: string
                          port:
                            description: The port's number.
                            format: int32
                            type: integer
                        required:
                        - name
                        - port
                        type: object
                      url:
                        description: The endpoint's URL, once the router has accepted
                          its route. The scheme is https or wss exactly when clients
                          connect over TLS.
                        type: string
                    required:
                    - name
                    type: object
                  type: array
                description: The state of each endpoint, by component. Endpoints with
                  exposure none are left out.
                type: object
              lastUsedAt:
                description: |-
                  When a person or a program last used the workspace through the sidecar of class oidc. While the use goes on, this is up to
                  about 16 minutes behind.
                format: date-time
                type: string
              lastUsedBy:
                description: Who or what that was.
                properties:
                  kind:
                    description: |-
                      Input is typing, clicking or scrolling in a page. Browser is other traffic of a browser whose input cannot be seen. Program is
                      a request with a token or a path link, Tunnel is data in a tunnel, and Hold is a call of keep-awake from inside the pod.
                    type: string
                  user:
                    description: The person, the ServiceAccount or the link. It is
                      empty for a call from inside the pod.
                    type: string
                required:
                - kind
                type: object
              mainUrl:
                description: |-
                  The URL of the HTTP endpoint with the attribute type: main, or else of the first public one. If there is neither, the wss
                  URL of the first tcp endpoint that has a tunnel.
                type: string
              message:
                description: What the routing waits for, or what is wrong.
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                description: Preparing until the router has accepted every public
                  endpoint, then Ready. Failed when a person has to act.
                enum:
                - Preparing
                - Ready
                - Failed
                - Stopped
                type: string
              podAdditions:
                description: The containers, volumes and annotations that the pod's
                  creator has to merge into the pod.
                properties:
                  containers:
                    description: Containers to append.
                    x-kubernetes-preserve-unknown-fields: true
                  pullSecrets:
                    description: Secrets to append to the pod's imagePullSecrets,
                      for the images of the containers.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations to set on the pod's ServiceAccount.
                    type: object
                  volumeMounts:
                    description: Mounts to append to every container.
                    x-kubernetes-preserve-unknown-fields: true
                  volumes:
                    description: Volumes to append.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              router:
                description: The name of the router profile in force, such as traefik
                  or generic. A status from an earlier release gets it with its next
                  change.
                type: string
              routingClass:
                description: The class that serves the routing. It stays the same
                  if the default class is changed later.
                type: string
              sleep:
                description: The workloads that the routing may stop and start. It
                  is absent if there are none.
                properties:
                  after:
                    description: The idle time after which the workspace sleeps, with
                      the admin's default and cap applied. It is absent if there is
                      none.
                    type: string
                  backOff:
                    description: Present after a stop has been refused, or undone
                      by another program.
                    properties:
                      count:
                        description: How many stops in a row have not lasted. The
                          delay doubles with each.
                        format: int32
                        type: integer
                      message:
                        description: What has happened, and who has to do what.
                        type: string
                      until:
                        description: When the controller may try again.
                        format: date-time
                        type: string
                    required:
                    - count
                    - message
                    - until
                    type: object
                  holds:
                    description: 'What keeps the workspace awake without use: at most
                      one hold that a person has set, and one from inside the pod.'
                    items:
                      description: Hold keeps a workspace awake until a time.
                      properties:
                        until:
                          description: When the hold ends.
                          format: date-time
                          type: string
                        user:
                          description: Who has set it. It is empty for a call from
                            inside the pod.
                          type: string
                      required:
                      - until
                      type: object
                    type: array
                  lastRequest:
                    description: The result of the last WorkspaceRequest.
                    properties:
                      action:
                        description: What was asked for.
                        enum:
                        - Start
                        - Wake
                        - Stop
                        - KeepAwake
                        type: string
                      at:
                        description: When the controller answered.
                        format: date-time
                        type: string
                      error:
                        description: Why the request was not carried out. It is absent
                          after a success.
                        type: string
                      uid:
                        description: The UID of the request.
                        type: string
                      user:
                        description: Who has asked.
                        type: string
                    required:
                    - action
                    - at
                    - uid
                    type: object
                  stop:
                    description: Why the workloads are stopped, or are being stopped.
                      It is absent once they have been started.
                    properties:
                      at:
                        description: When the controller decided on the stop, or noticed
                          it.
                        format: date-time
                        type: string
                      pending:
                        description: True until all of the workloads have been seen
                          stopped.
                        type: boolean
                      reason:
                        description: Idle, StoppedByUser, ScaledToZero if something
                          else has stopped them, or Stopped for spec.stopped.
                        type: string
                      user:
                        description: Who has asked for the stop, with reason StoppedByUser.
                        type: string
                    required:
                    - at
                    - reason
                    type: object
                  workloads:
                    description: The workloads that have consented.
                    items:
                      description: Workload is an object in the routing's namespace
                        that runs the workspace's pods.
                      properties:
                        kind:
                          description: Deployment, StatefulSet, Sandbox, Notebook
                            or DevWorkspace.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        replicas:
                          description: The number of replicas that it last ran with,
                            which a start gives back. It is 1 for a kind that has
                            no replicas.
                          format: int32
                          type: integer
                        stopped:
                          description: True if it is stopped along with the workspace.
                            A start leaves the others alone.
                          type: boolean
                      required:
                      - kind
                      - name
                      - replicas
                      type: object
                    type: array
                required:
                - workloads
                type: object
              stoppedAt:
                description: When the controller first saw that the workspace is stopped.
                  The grace period starts at this time.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.routingClass
          message: routingClass is immutable, except that openshift-oauth may change
            to oidc
          rule: 'has(self.spec.routingClass) ? has(oldSelf.spec.routingClass) && self.spec.routingClass
            == oldSelf.spec.routingClass || self.spec.routingClass == ''oidc'' &&
            (has(oldSelf.spec.routingClass) ? oldSelf.spec.routingClass == ''openshift-oauth''
            : has(oldSelf.status) && has(oldSelf.status.routingClass) && oldSelf.status.routingClass
            == ''openshift-oauth'') : !has(oldSelf.spec.routingClass)'
    served: true
    storage: true
    subresources:
      status: {}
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
---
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
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workspace-routing
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: workspace-routing
  namespace: workspace-routing
rules:
- apiGroups:
  - ""
  resourceNames:
  - workspace-routing
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceblocks
  verbs:
  - list
  - watch
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceblocks/status
  verbs:
  - update
- apiGroups:
  - workspacerouting.io
  resources:
  - workspacesignouts
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - workspacerouting.io
  resources:
  - workspacerequests
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - workspace-routing
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resourceNames:
  - workspace-routing-signing-keys
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    workspacerouting.io/scope: namespaces
  name: workspace-routing
rules:
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceroutings
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceroutings
  verbs:
  - create
  - update
  - delete
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceroutings/status
  - workspaceroutings/finalizers
  verbs:
  - update
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceshares
  verbs:
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceshares/status
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gateways
  - gatewayclasses
  verbs:
  - get
- apiGroups:
  - eks.amazonaws.com
  resources:
  - ingressclassparams
  verbs:
  - get
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - controller.devfile.io
  resources:
  - devworkspaceroutings
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - controller.devfile.io
  resources:
  - devworkspaceroutings/status
  verbs:
  - update
- apiGroups:
  - workspace.devfile.io
  resources:
  - devworkspaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: workspace-routing-edit
rules:
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceroutings
  - workspaceshares
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workspace-routing-tenant
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - controller.devfile.io
  resources:
  - devworkspaceroutings/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: workspace-routing-view
rules:
- apiGroups:
  - workspacerouting.io
  resources:
  - workspaceroutings
  - workspaceshares
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: workspace-routing
  namespace: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: workspace-routing
subjects:
- kind: ServiceAccount
  name: workspace-routing
  namespace: workspace-routing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workspace-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workspace-routing
subjects:
- kind: ServiceAccount
  name: workspace-routing
  namespace: workspace-routing
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: workspace-routing
  namespace: workspace-routing
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: workspace-routing
  name: workspace-routing
  namespace: workspace-routing
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        workspacerouting.io/rbac-digest: a6e358f10347b6dfcba90603b6897e7ab26512b560f7f3913c2f2b9e89af59f5
      labels:
        app.kubernetes.io/name: workspace-routing
    spec:
      containers:
      - args:
        - --leader-elect
        image: workspace-routing:dev
        imagePullPolicy: IfNotPresent
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        name: controller
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: workspace-routing
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: workspace-routing
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
