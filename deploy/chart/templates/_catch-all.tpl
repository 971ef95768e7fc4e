{{/* Returns the default suffix and the allowed suffixes, as the controller reads them, separated by spaces. */}}
{{- define "workspace-routing.suffixes" -}}
{{- $config := include "workspace-routing.config" . | fromYaml -}}
{{- $main := include "workspace-routing.mainSuffix" . | required "login.catchAll.enabled needs routingSuffix, since Helm cannot read an apps domain here" -}}
{{- $suffixes := list -}}
{{- range prepend (regexSplit "[,\n]" (get $config "cluster.routing.allowed_suffixes") -1) $main -}}
  {{- with trim . -}}
    {{- $suffix := lower . | trimPrefix "*." | trimAll "." -}}
    {{- if not (regexMatch `^([a-z0-9]([-a-z0-9]*[a-z0-9])?\.)+$` (print $suffix ".")) -}}
      {{- fail (printf "the suffix %q is not a domain; write one such as apps.example.com" .) -}}
    {{- end -}}
    {{- $suffixes = append $suffixes $suffix -}}
  {{- end -}}
{{- end -}}
{{- uniq $suffixes | join " " -}}
{{- end -}}

{{/* Returns "true" if OpenShift's router serves the workspaces, else nothing. It fails if that is uncertain, since a wildcard there takes the suffix from every other namespace. */}}
{{- define "workspace-routing.needsErrorPage" -}}
{{- $platform := include "workspace-routing.platform" . -}}
{{- if eq $platform "route" -}}
  true
{{- else if eq $platform "ingress" -}}
  {{- $row := include "workspace-routing.router" (list . "") | fromYaml -}}
  {{- $controller := include "workspace-routing.classController" (list . "") -}}
  {{- $needed := $row.errorPage -}}
  {{- /* The class counts too, whichever router the config names. */ -}}
  {{- range (.Files.Get "generated/routers.yaml" | fromYaml).platforms.ingress -}}
    {{- if .errorPage }}{{ range .controllers }}{{ if hasPrefix . $controller }}{{ $needed = true }}{{ end }}{{ end }}{{ end -}}
  {{- end -}}
  {{- if $needed -}}
    true
  {{- else if and (not $controller) (or (include "workspace-routing.openshift" .) (.Capabilities.APIVersions.Has "route.openshift.io/v1")) -}}
    {{- /* OpenShift takes an Ingress with no class, and names its own classes openshift-NAME. */ -}}
    {{- $class := get (include "workspace-routing.config" . | fromYaml) "ingress.class" | trim | lower -}}
    {{- if or (not $class) (hasPrefix "openshift-" $class) (eq $row.name "generic") -}}
      {{- fail "login.catchAll.enabled: OpenShift's router might turn a wildcard Ingress into a wildcard Route; set cluster.routing.router to openshift, or name another router there and its class in ingress.class" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
