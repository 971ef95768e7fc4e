apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: workspace-routing-require-login
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [workspace.devfile.io]
        apiVersions: ["*"]
        resources: [devworkspaces]
        operations: [CREATE, UPDATE]
      - apiGroups: [controller.devfile.io]
        apiVersions: ["*"]
        resources: [devworkspaceroutings]
        operations: [CREATE, UPDATE]
      - apiGroups: [workspacerouting.io]
        apiVersions: ["*"]
        resources: [workspaceroutings]
        operations: [CREATE, UPDATE]
  variables:
    # Each of these classes has either a login or no public URL.
    - name: safe
      expression: "['openshift-oauth', 'oidc', 'cluster', 'cluster-tls']"
    # Our default class is allowed here, because cluster.routing.allowed_classes restricts it.
    # On the DevWorkspace Operator's kinds, an empty class means the operator's default, which is not allowed.
    # The operator's class web-terminal, which OpenShift's console uses, has no public URL.
    - name: allowed
      expression: >-
        request.resource.group == 'workspacerouting.io'
        ? variables.safe + ['']
        : variables.safe + variables.safe.map(c, 'workspace-routing-' + c) + ['workspace-routing', 'web-terminal']
    - name: class
      expression: object.?spec.?routingClass.orValue('')
    # Workspaces from before the policy must still be able to stop and to drop their finalizers.
    - name: unchanged
      expression: oldObject != null && oldObject.?spec.?routingClass.orValue('') == variables.class
  validations:
    - expression: variables.unchanged || variables.class in variables.allowed
      reason: Forbidden
      messageExpression: >-
        'this cluster allows no public URLs without a login; set spec.routingClass to ' +
        (request.resource.group == 'workspacerouting.io'
        ? 'openshift-oauth, oidc, cluster or cluster-tls, or leave it out'
        : 'workspace-routing, or to workspace-routing- followed by openshift-oauth, oidc, cluster or cluster-tls')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: workspace-routing-require-login
spec:
  policyName: workspace-routing-require-login
  validationActions: [Deny]
