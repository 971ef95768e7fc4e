{{/* Returns the conditions of permissions.yaml, as a JSON object of booleans. It reads the config as the controller does. */}}
{{- define "workspace-routing.conditions" -}}
{{- /* An upgrade with --reuse-values has no defaults for values that are new. */ -}}
{{- $rbac := .Values.rbac | default dict -}}
{{- $config := include "workspace-routing.config" . | fromYaml -}}
{{- $classes := list -}}
{{- range regexSplit "[,\n]" (get $config "cluster.routing.allowed_classes") -1 }}{{ $classes = append $classes (trim . | lower) }}{{ end -}}
{{- $classes = compact $classes -}}
{{- /* Without a list, every class is allowed. A custom class may use whatever a built-in one does. */ -}}
{{- $loginClasses := without $classes "basic" "cluster" "cluster-tls" -}}
{{- $loginClass := or (empty $classes) (not (empty $loginClasses)) -}}
{{- $loginURL := ne (get $config "oidc.login_url" | trim) "" -}}
{{- $namespaceScope := eq (dig "scope" "cluster" $rbac) "namespaces" -}}
{{- $writesSecrets := or $loginClass (eq (get $config "cluster.routing.url_file" | trim | lower) "true") -}}
{{- $platform := get $config "cluster.routing.platform" | trim | lower -}}
{{- $gatewayAPI := dig "gatewayAPI" "auto" $rbac -}}
{{- if kindIs "string" $gatewayAPI -}}
  {{- $gatewayAPI = or (eq $platform "gateway") (and (not $namespaceScope) (empty $platform) (empty $classes)) -}}
{{- end -}}
{{- $sleepKinds := include "workspace-routing.sleepKinds" . | fromJsonArray -}}
{{- dict
  "openshift" (eq (include "workspace-routing.openshift" .) "true")
  "namespaceScope" $namespaceScope
  "loginClass" $loginClass
  "oauthClass" (or (empty $classes) (not (empty (without $loginClasses "oidc"))))
  "oidcClass" (or (empty $classes) (not (empty (without $loginClasses "openshift-oauth"))) $loginURL)
  "loginURL" $loginURL
  "loginService" (not (empty .Values.login.enabled))
  "openshiftLogin" (eq (include "workspace-routing.openshiftLogin" .) "true")
  "injector" (dig "enabled" false (.Values.injector | default dict))
  "devWorkspaces" (dig "devWorkspaces" true $rbac)
  "gatewayAPI" $gatewayAPI
  "writesSecrets" $writesSecrets
  "allSecrets" (and $writesSecrets (not $namespaceScope))
  "tlsSecret" (ne (get $config "ingress.tls_secret" | trim) "")
  "certManager" (eq (get $config "cluster.routing.tls" | trim | lower) "cert-manager")
  "sleep" (not (empty $sleepKinds))
  "sleepDeployment" (has "Deployment" $sleepKinds)
  "sleepStatefulSet" (has "StatefulSet" $sleepKinds)
  "sleepSandbox" (has "Sandbox" $sleepKinds)
  "sleepNotebook" (has "Notebook" $sleepKinds)
  "sleepDevWorkspace" (has "DevWorkspace" $sleepKinds)
  | toJson -}}
{{- end -}}

{{/* Takes the conditions and a role or rule of permissions.yaml. Returns "true" if it is granted, else nothing. */}}
{{- define "workspace-routing.granted" -}}
{{- $conditions := first . -}}
{{- $row := last . -}}
{{- $granted := true -}}
{{- range $field, $wanted := dict "when" true "unless" false -}}
  {{- range get $row $field | default list -}}
    {{- if not (hasKey $conditions .) }}{{ fail (printf "permissions.yaml names the condition %s, which _rbac.tpl does not compute" .) }}{{ end -}}
    {{- $granted = and $granted (eq (get $conditions .) $wanted) -}}
  {{- end -}}
{{- end -}}
{{- if $granted }}true{{ end -}}
{{- end -}}

{{/* Returns the roles to install, as a JSON array. Each has a kind, a name and rules, and may have labels, an account and the flag bound. */}}
{{- define "workspace-routing.roles" -}}
{{- $conditions := include "workspace-routing.conditions" . | fromJson -}}
{{- $tlsSecret := get (include "workspace-routing.config" . | fromYaml) "ingress.tls_secret" | trim | lower -}}
{{- $roles := list -}}
{{- $tenant := list -}}
{{- range $role := (.Files.Get "permissions.yaml" | fromYaml).roles -}}
  {{- if include "workspace-routing.granted" (list $conditions $role) -}}
    {{- $rules := dict "cluster" list "tenant" list "own" list -}}
    {{- range $rule := $role.rules -}}
      {{- if include "workspace-routing.granted" (list $conditions $rule) -}}
        {{- if has "<ingress.tls_secret>" ($rule.resourceNames | default list) }}{{ $_ := set $rule "resourceNames" (list $tlsSecret) }}{{ end -}}
        {{- $_ := set $rules $rule.where (append (get $rules $rule.where) $rule) -}}
      {{- end -}}
    {{- end -}}
    {{- $labels := dict -}}
    {{- range $role.aggregateTo }}{{ $_ := set $labels (print "rbac.authorization.k8s.io/aggregate-to-" .) "true" }}{{ end -}}
    {{- if and $conditions.namespaceScope (eq $role.name "workspace-routing") }}{{ $_ := set $labels "workspacerouting.io/scope" "namespaces" }}{{ end -}}
    {{- $common := dict "name" $role.name "account" ($role.account | default "") "bound" (hasKey $role "account") -}}
    {{- /* A ClusterRole with no rules stays, so that applying it takes its earlier rules away. */ -}}
    {{- $clusterWide := concat $rules.cluster (ternary list $rules.tenant $conditions.namespaceScope) -}}
    {{- $roles = append $roles (merge (dict "kind" "ClusterRole" "labels" $labels "rules" $clusterWide) $common) -}}
    {{- with $rules.own }}{{ $roles = append $roles (merge (dict "kind" "Role" "rules" .) $common) }}{{ end -}}
    {{- $tenant = concat $tenant $rules.tenant -}}
  {{- end -}}
{{- end -}}
{{- append $roles (dict "kind" "ClusterRole" "name" "workspace-routing-tenant" "account" "workspace-routing" "rules" $tenant) | toJson -}}
{{- end -}}

{{/* Takes the root and a ServiceAccount's name. Returns a digest of that account's rules. */}}
{{- define "workspace-routing.rulesDigest" -}}
{{- $rules := list -}}
{{- range $role := include "workspace-routing.roles" (first .) | fromJsonArray -}}
  {{- if eq $role.account (last $) -}}
    {{- range $role.rules }}{{ $rules = append $rules (list $role.kind $role.name .apiGroup .resources .resourceNames .verbs) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- toJson $rules | sha256sum -}}
{{- end -}}

{{/* Takes the root and a ServiceAccount's name. Returns the digest of its rules, or nothing if the default values give the same rules. */}}
{{- define "workspace-routing.changedRules" -}}
{{- $root := first . -}}
{{- $defaults := dict "openshift" $root.Values.openshift "login" (dict "enabled" true "url" "") "injector" (dict "enabled" true) -}}
{{- $digest := include "workspace-routing.rulesDigest" . -}}
{{- if ne $digest (include "workspace-routing.rulesDigest" (list (dict "Values" $defaults "Files" $root.Files "Capabilities" $root.Capabilities) (last .))) -}}
  {{- $digest -}}
{{- end -}}
{{- end -}}

{{/* Takes the root, a role and the binding's namespace, which is empty for a ClusterRoleBinding. */}}
{{- define "workspace-routing.binding" -}}
{{- $role := index . 1 -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRoleBinding" "RoleBinding" (empty (last .)) }}
metadata:
  name: {{ $role.name }}
  {{- with last . }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role.kind }}
  name: {{ $role.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $role.account }}
    namespace: {{ quote (first .).Release.Namespace }}
{{- end -}}
