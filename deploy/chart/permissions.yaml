# Every right that an installation grants. The chart renders its roles from this file, and make generate writes
# the roles in config/ and the tables in docs/permissions.md from it.

# A role or a rule is granted if all conditions under its `when` hold, and none under its `unless`.
# templates/_rbac.tpl computes them.
conditions:
  openshift: The cluster is OpenShift.
  namespaceScope: "`rbac.scope` is `namespaces`."
  loginClass: A class other than `basic`, `cluster` and `cluster-tls` is allowed.
  oauthClass: Class `openshift-oauth` or a custom class is allowed.
  oidcClass: Class `oidc` or a custom class is allowed, or `loginURL` holds.
  loginURL: "`oidc.login_url` is set, which `login.enabled` does."
  loginService: "`login.enabled` is true."
  openshiftLogin: "`loginService` holds, and `login.provider` is `openshift`."
  injector: "`injector.enabled` is true."
  devWorkspaces: "`rbac.devWorkspaces` is true, as it is by default."
  gatewayAPI: >-
    `rbac.gatewayAPI` is true. Its default, `auto`, counts as true if the platform is `gateway`, and also if the scope is
    `cluster` and neither `cluster.routing.platform` nor `cluster.routing.allowed_classes` is set.
  writesSecrets: "`loginClass` holds, or `cluster.routing.url_file` is true."
  allSecrets: "`writesSecrets` holds, and the scope is `cluster`."
  tlsSecret: "`ingress.tls_secret` is set."
  certManager: "`cluster.routing.tls` is `cert-manager`."
  sleep: "`sleep.enabled` is true."
  sleepDeployment: "`sleep.kinds` has `Deployment`, as it does by default."
  sleepStatefulSet: "`sleep.kinds` has `StatefulSet`, as it does by default."
  sleepSandbox: "`sleep.kinds` has `Sandbox`."
  sleepNotebook: "`sleep.kinds` has `Notebook`."
  sleepDevWorkspace: "`sleep.kinds` has `DevWorkspace`."

# Each is a ClusterRole that is bound to the ServiceAccount `account` across the cluster. A rule's `where` is one of:
#   cluster  in that ClusterRole
#   tenant   in the ClusterRole workspace-routing-tenant, and with scope cluster also in that ClusterRole
#   own      in a Role of the same name, in the installation's namespace
roles:
  - name: workspace-routing
    account: workspace-routing
    rules:
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings], verbs: [get, list, watch, patch],
         why: Serve routings. Patch records the default class on a routing if that class has a login.}
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings], verbs: [create, update, delete], when: [devWorkspaces],
         why: Keep one WorkspaceRouting for each DevWorkspaceRouting.}
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings/status, workspaceroutings/finalizers], verbs: [update],
         why: Report URLs and conditions. An owner reference that blocks deletion needs update on the owner's finalizers.}
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceshares], verbs: [list, watch, patch, delete],
         why: "Apply shares, tie each to its routing, and delete those that have expired or have no routing."}
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceshares/status], verbs: [update],
         why: Report whether a share is in force.}
      - {where: cluster, apiGroup: events.k8s.io, resources: [events], verbs: [create, patch],
         why: Record Events about the objects that it serves.}
      - {where: cluster, apiGroup: "", resources: [services], verbs: [list, watch],
         why: Notice changes to the Services that it made.}
      - {where: cluster, apiGroup: networking.k8s.io, resources: [ingresses], verbs: [list, watch],
         why: "Notice changes to the Ingresses that it made, and their addresses."}
      - {where: cluster, apiGroup: networking.k8s.io, resources: [networkpolicies], verbs: [list, watch], when: [loginClass],
         why: Notice changes to the NetworkPolicies that it made.}
      - {where: cluster, apiGroup: gateway.networking.k8s.io, resources: [httproutes], verbs: [list, watch], when: [gatewayAPI],
         why: "Notice changes to the HTTPRoutes that it made, and whether they are accepted."}
      - {where: cluster, apiGroup: networking.k8s.io, resources: [ingressclasses], verbs: [list],
         why: Recognise the router.}
      - {where: cluster, apiGroup: gateway.networking.k8s.io, resources: [gateways, gatewayclasses], verbs: [get], when: [gatewayAPI],
         why: Recognise the router.}
      - {where: cluster, apiGroup: eks.amazonaws.com, resources: [ingressclassparams], verbs: [get],
         why: "On EKS Auto Mode, learn whether the Ingresses share one load balancer."}
      - {where: cluster, apiGroup: discovery.k8s.io, resources: [endpointslices], verbs: [list, watch], when: [oidcClass],
         why: "Find the pods whose sidecars it calls, and report whether one is ready."}
      - {where: cluster, apiGroup: rbac.authorization.k8s.io, resources: [rolebindings], verbs: [list, watch], when: [namespaceScope],
         why: Notice at once that a namespace has been bound or unbound.}
      - {where: cluster, apiGroup: controller.devfile.io, resources: [devworkspaceroutings], verbs: [get, list, watch], when: [devWorkspaces],
         why: Serve DevWorkspaces.}
      - {where: cluster, apiGroup: controller.devfile.io, resources: [devworkspaceroutings/status], verbs: [update], when: [devWorkspaces],
         why: Give the DevWorkspace Operator the URLs and the pod additions.}
      - {where: cluster, apiGroup: workspace.devfile.io, resources: [devworkspaces], verbs: [get, list, watch], when: [devWorkspaces],
         why: "Read a DevWorkspace's phase, and the annotations that say who has access."}
      - {where: cluster, apiGroup: "", resources: [namespaces], verbs: [list, watch], when: [devWorkspaces],
         why: "Read the annotation or label che.eclipse.org/username, which names the default owner of a namespace's DevWorkspaces."}

      - {where: tenant, apiGroup: "", resources: [services], verbs: [get, create, patch, delete],
         why: Keep a workspace's Services.}
      - {where: tenant, apiGroup: networking.k8s.io, resources: [ingresses], verbs: [get, create, patch, delete],
         why: Keep a workspace's Ingresses.}
      - {where: tenant, apiGroup: networking.k8s.io, resources: [networkpolicies], verbs: [get, create, patch, delete], when: [loginClass],
         why: Keep other pods from going around a workspace's login.}
      - {where: tenant, apiGroup: gateway.networking.k8s.io, resources: [httproutes], verbs: [get, create, patch, delete], when: [gatewayAPI],
         why: Keep a workspace's HTTPRoutes.}
      - {where: tenant, apiGroup: "", resources: [secrets], verbs: [get, list, watch, create, patch, delete], when: [writesSecrets],
         why: "Keep the Secret with a workspace's cookie key, access policy and URL file, and check its certificates."}
      - {where: tenant, apiGroup: "", resources: [secrets], resourceNames: [<ingress.tls_secret>], verbs: [get, list, watch], when: [tlsSecret], unless: [writesSecrets],
         why: Check that a workspace's namespace has the certificate.}
      - {where: tenant, apiGroup: "", resources: [secrets], verbs: [get], when: [certManager], unless: [writesSecrets],
         why: Check that a new host has its certificate before a URL moves to it.}
      - {where: tenant, apiGroup: controller.devfile.io, resources: [devworkspaceroutings/finalizers], verbs: [update], when: [devWorkspaces],
         why: An owner reference that blocks deletion needs update on the owner's finalizers.}

      - {where: own, apiGroup: "", resources: [configmaps], resourceNames: [workspace-routing], verbs: [get, list, watch],
         why: Read the config.}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspaceblocks], verbs: [list, watch],
         why: Apply blocks.}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspaceblocks/status], verbs: [update],
         why: Report which workspaces have confirmed a block.}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspacesignouts], verbs: [list, watch, delete],
         why: "Apply sign-outs, and delete a person's record once all of its entries have expired."}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspacerequests], verbs: [list, watch, delete],
         why: "Answer requests to start, stop or hold a workspace. They change nothing without the rights to workloads."}
      - {where: own, apiGroup: coordination.k8s.io, resources: [leases], verbs: [create],
         why: Create the lease for leader election. RBAC cannot limit create to a name.}
      - {where: own, apiGroup: coordination.k8s.io, resources: [leases], resourceNames: [workspace-routing], verbs: [get, update],
         why: Hold the lease.}
      - {where: own, apiGroup: "", resources: [events], verbs: [create, patch],
         why: Leader election writes core Events.}
      - {where: own, apiGroup: "", resources: [secrets], resourceNames: [workspace-routing-signing-keys], verbs: [get], when: [loginURL], unless: [allSecrets],
         why: See whether the login service has a signing key.}
      - {where: own, apiGroup: "", resources: [secrets], verbs: [create], when: [loginURL], unless: [allSecrets],
         why: Create the first signing key. RBAC cannot limit create to a name.}

  - name: workspace-routing-openshift
    account: workspace-routing
    when: [openshift]
    rules:
      - {where: cluster, apiGroup: route.openshift.io, resources: [routes], verbs: [list, watch],
         why: "Notice changes to the Routes that it made, and whether they are admitted."}
      - {where: cluster, apiGroup: config.openshift.io, resources: [ingresses], resourceNames: [cluster], verbs: [get, list, watch],
         why: Read the apps domain.}
      - {where: cluster, apiGroup: rbac.authorization.k8s.io, resources: [roles, rolebindings], verbs: [list, watch], when: [oauthClass],
         why: Notice changes to the Roles and RoleBindings that it made.}
      - {where: cluster, apiGroup: "", resources: [serviceaccounts], verbs: [list, watch], when: [namespaceScope, oauthClass, injector],
         why: Notice ServiceAccounts whose OAuth redirect annotations are out of date.}

      - {where: tenant, apiGroup: route.openshift.io, resources: [routes], verbs: [get, create, patch, delete],
         why: Keep a workspace's Routes.}
      - {where: tenant, apiGroup: route.openshift.io, resources: [routes/custom-host], verbs: [create, update],
         why: Choose a Route's host.}
      - {where: tenant, apiGroup: rbac.authorization.k8s.io, resources: [roles, rolebindings], verbs: [get, create, patch, delete], when: [oauthClass],
         why: Let a workspace's owner and members through the login of class openshift-oauth.}
      - {where: tenant, apiGroup: workspacerouting.io, resources: [workspaceendpoints], verbs: [open], when: [oauthClass],
         why: "Those Roles grant this right. Because the controller holds it too, it needs neither escalate nor bind."}
      - {where: tenant, apiGroup: "", resources: [serviceaccounts], verbs: [get, patch], when: [namespaceScope, oauthClass, injector],
         why: Keep the OAuth redirect annotations on the ServiceAccount of a workspace's pod.}

      - {where: own, apiGroup: "", resources: [configmaps], resourceNames: [kube-root-ca.crt], verbs: [get], when: [openshiftLogin],
         why: "Read the default router's certificate chain, so that sidecars trust the login host."}

  - name: workspace-routing-sleep
    account: workspace-routing
    when: [sleep]
    rules:
      - {where: cluster, apiGroup: apps, resources: [deployments], verbs: [list, watch], when: [sleepDeployment],
         why: Find the Deployments that have the label workspacerouting.io/sleeps-with. RBAC cannot limit a list to a label.}
      - {where: cluster, apiGroup: apps, resources: [statefulsets], verbs: [list, watch], when: [sleepStatefulSet],
         why: Find the StatefulSets that have the label workspacerouting.io/sleeps-with.}
      - {where: cluster, apiGroup: agents.x-k8s.io, resources: [sandboxes], verbs: [list, watch], when: [sleepSandbox],
         why: Find the Sandboxes that have the label workspacerouting.io/sleeps-with.}
      - {where: cluster, apiGroup: kubeflow.org, resources: [notebooks], verbs: [list, watch], when: [sleepNotebook],
         why: Find the Notebooks that have the label workspacerouting.io/sleeps-with.}

      - {where: tenant, apiGroup: apps, resources: [deployments/scale], verbs: [patch], when: [sleepDeployment],
         why: Stop and start a Deployment. This subresource changes nothing but the number of replicas.}
      - {where: tenant, apiGroup: apps, resources: [statefulsets/scale], verbs: [patch], when: [sleepStatefulSet],
         why: Stop and start a StatefulSet.}
      - {where: tenant, apiGroup: agents.x-k8s.io, resources: [sandboxes], verbs: [patch], when: [sleepSandbox],
         why: Stop and start a Sandbox. An admission policy confines this right to spec.operatingMode.}
      - {where: tenant, apiGroup: kubeflow.org, resources: [notebooks], verbs: [patch], when: [sleepNotebook],
         why: Stop and start a Notebook. An admission policy confines this right to the annotation kubeflow-resource-stopped.}
      - {where: tenant, apiGroup: workspace.devfile.io, resources: [devworkspaces], verbs: [patch], when: [sleepDevWorkspace],
         why: Stop and start a DevWorkspace. An admission policy confines this right to spec.started and the annotation controller.devfile.io/stopped-by.}
      - {where: tenant, apiGroup: "", resources: [pods], verbs: [list],
         why: "Say why a start fails, such as for a missing image."}

  - name: workspace-routing-login
    account: workspace-routing-login
    when: [loginService]
    rules:
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings], verbs: [get, list, watch],
         why: Decide who may open a workspace. Get is for routings that are too large to cache.}
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceshares], verbs: [list, watch, create, delete],
         why: "Make and take back shares for owners, and open and close ports for members too. The login service faces the internet, so it may write nothing else in users' namespaces."}
      - {where: cluster, apiGroup: authentication.k8s.io, resources: [tokenreviews], verbs: [create],
         why: "Identify a ServiceAccount by its token, and with OpenShift's login a person too. A review stores nothing."}

      - {where: own, apiGroup: "", resources: [configmaps], resourceNames: [workspace-routing], verbs: [list, watch],
         why: Read the config.}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspaceblocks], verbs: [list, watch],
         why: Refuse blocked people. Someone who takes over the login service cannot lift a block.}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspacesignouts], verbs: [get, list, watch, create, update],
         why: "Record sign-outs, and refuse the sessions that they ended."}
      - {where: own, apiGroup: workspacerouting.io, resources: [workspacerequests], verbs: [list, watch, create],
         why: "Ask the controller to start, stop or hold a workspace."}

  - name: workspace-routing-login-openshift
    account: workspace-routing-login
    when: [openshiftLogin]
    rules:
      - {where: cluster, apiGroup: oauth.openshift.io, resources: [oauthaccesstokens], verbs: [delete],
         why: "Delete a person's token once it has shown who they are. That takes the token's digest, and OpenShift gives every account this right by default."}

  - name: workspace-routing-injector
    account: workspace-routing-injector
    when: [injector]
    rules:
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings], verbs: [get, list, watch],
         why: Find a pod's routings and their pod additions.}
      - {where: cluster, apiGroup: "", resources: [limitranges], verbs: [list],
         why: Fit a sidecar's resources to the LimitRanges of the pod's namespace.}
      - {where: cluster, apiGroup: admissionregistration.k8s.io, resources: [mutatingwebhookconfigurations], resourceNames: [workspace-routing-injector], verbs: [get, list, watch, patch],
         why: Write its own caBundle.}
      - {where: cluster, apiGroup: networking.k8s.io, resources: [ingressclasses], verbs: [list],
         why: "Recognise the router, to load the config as the controller does."}
      - {where: cluster, apiGroup: gateway.networking.k8s.io, resources: [gateways, gatewayclasses], verbs: [get], when: [gatewayAPI],
         why: "Recognise the router, to load the config as the controller does."}
      - {where: cluster, apiGroup: config.openshift.io, resources: [ingresses], resourceNames: [cluster], verbs: [get],
         why: "Read the apps domain, to load the config as the controller does. Only OpenShift has this resource."}

      - {where: own, apiGroup: "", resources: [configmaps], resourceNames: [workspace-routing], verbs: [get, list, watch],
         why: Read the config.}
      - {where: own, apiGroup: "", resources: [secrets], resourceNames: [workspace-routing-injector], verbs: [get, list, watch, update],
         why: Keep its own certificates.}

  - name: workspace-routing-injector-openshift
    account: workspace-routing-injector
    when: [openshift, injector]
    rules:
      - {where: cluster, apiGroup: "", resources: [serviceaccounts], verbs: [get, list, watch, patch], when: [oauthClass], unless: [namespaceScope],
         why: Keep the OAuth redirect annotations on the ServiceAccount of a workspace's pod.}

  # These two are bound to nobody. Kubernetes adds their rules to the built-in roles under `aggregateTo`.
  - name: workspace-routing-edit
    aggregateTo: [admin, edit]
    rules:
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings, workspaceshares], verbs: [get, list, watch, create, update, patch, delete, deletecollection],
         why: "Manage routings and shares. The status is left out, so that users cannot publish URLs of their own making."}

  - name: workspace-routing-view
    aggregateTo: [view]
    rules:
      - {where: cluster, apiGroup: workspacerouting.io, resources: [workspaceroutings, workspaceshares], verbs: [get, list, watch],
         why: Read routings and shares.}
