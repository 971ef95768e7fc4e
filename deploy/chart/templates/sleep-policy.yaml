{{- /*
The custom kinds have no subresource for stopping, and the right to patch one would also let the controller change its pods.
For each kind, spec and annotations name the keys that a stop or a start changes, and consent is a test of the stored object.
*/}}
{{- $label := dict
  "test" "oldObject.metadata.?labels['workspacerouting.io/sleeps-with'].orValue('') != ''"
  "text" "the label workspacerouting.io/sleeps-with" }}
{{- $annotation := dict
  "test" "variables.oldAnnotations.exists(k, k.matches('^workspace-routing(-.+)?[.]routing[.]controller[.]devfile[.]io/sleep-after$'))"
  "text" "the annotation sleep-after for one of the controller's classes" }}
{{- $customKinds := dict
  "Sandbox" (dict "group" "agents.x-k8s.io" "version" "v1beta1" "resource" "sandboxes" "consent" $label
    "spec" (list "operatingMode") "annotations" list)
  "Notebook" (dict "group" "kubeflow.org" "version" "v1" "resource" "notebooks" "consent" $label
    "spec" list "annotations" (list "kubeflow-resource-stopped"))
  "DevWorkspace" (dict "group" "workspace.devfile.io" "version" "v1alpha2" "resource" "devworkspaces" "consent" $annotation
    "spec" (list "started") "annotations" (list "controller.devfile.io/stopped-by")) }}

{{- /* With a cluster, Helm lists kinds as well as API versions. helm template lists no kinds, so there the release has to tell. */}}
{{- $hasPolicies := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
{{- $hasPolicies = .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- end }}

{{- range $name := include "workspace-routing.sleepKinds" . | fromJsonArray }}
{{- with $kind := get $customKinds $name }}
{{- if not $hasPolicies }}
{{- fail (printf "sleep.kinds has %s, which needs a ValidatingAdmissionPolicy, and this cluster does not serve that API (admissionregistration.k8s.io/v1, from Kubernetes 1.30): remove %[1]s from sleep.kinds" $name) }}
{{- end }}
{{- if and (eq $name "DevWorkspace") (not (include "workspace-routing.conditions" $ | fromJson).devWorkspaces) }}
{{- fail "sleep.kinds has DevWorkspace, but rbac.devWorkspaces is false: change one of them" }}
{{- end }}
{{- $fields := list }}
{{- range .spec }}{{ $fields = append $fields (print "spec." .) }}{{ end }}
{{- range .annotations }}{{ $fields = append $fields (print "the annotation " .) }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: workspace-routing-sleep-{{ .resource }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [{{ .group }}]
        apiVersions: ["*"]
        resources: [{{ .resource }}]
        operations: [UPDATE]
  matchConditions:
    - name: the-controller
      expression: request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:workspace-routing'
  variables:
    - {name: spec, expression: "object.?spec.orValue({})"}
    - {name: oldSpec, expression: "oldObject.?spec.orValue({})"}
    - {name: annotations, expression: "object.metadata.?annotations.orValue({})"}
    - {name: oldAnnotations, expression: "oldObject.metadata.?annotations.orValue({})"}
  validations:
    # The fields may mean something else in another version, and a conversion may lose data.
    - expression: request.resource.version == '{{ .version }}'
      reason: Forbidden
      message: workspace-routing may change a {{ $name }} only in version {{ .version }}
    - expression: {{ quote .consent.test }}
      reason: Forbidden
      message: workspace-routing may change only a {{ $name }} that has {{ .consent.text }}
    # The API server itself writes generation and managedFields.
    - expression: >-
        {{ include "workspace-routing.sameExcept" (list "object" "oldObject" (list "metadata" "spec")) }} &&
        {{ include "workspace-routing.sameExcept" (list "object.metadata" "oldObject.metadata" (list "annotations" "generation" "managedFields")) }} &&
        {{ include "workspace-routing.sameExcept" (list "variables.annotations" "variables.oldAnnotations" .annotations) }} &&
        {{ include "workspace-routing.sameExcept" (list "variables.spec" "variables.oldSpec" .spec) }}
      reason: Forbidden
      message: >-
        workspace-routing may change only {{ join " and " $fields }} of a {{ $name }};
        if a mutating webhook has changed more, an admin has to exempt the controller's requests from it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: workspace-routing-sleep-{{ .resource }}
spec:
  policyName: workspace-routing-sleep-{{ .resource }}
  validationActions: [Deny]
{{- end }}
{{- end }}
