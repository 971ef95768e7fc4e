#!/usr/bin/env bash
# Writes the chart's copies of files in config/, then the roles in config/ from the chart, and then the install files from config/.
set -euo pipefail
cd "$(dirname "$0")/.."

# copy SOURCE FILE. A chart cannot read outside its own directory.
copy() {
  { echo "# Generated from config/$1 by make generate. Do not edit."; sed '1{/^---$/d;}' "config/$1"; } >"deploy/chart/generated/$2"
}

copy crd/workspacerouting.io_workspaceroutings.yaml crd.yaml
copy crd/workspacerouting.io_workspaceshares.yaml crd-shares.yaml
copy crd/workspacerouting.io_workspaceblocks.yaml crd-blocks.yaml
copy crd/workspacerouting.io_workspacesignouts.yaml crd-signouts.yaml
copy crd/workspacerouting.io_workspacerequests.yaml crd-requests.yaml
copy login/service.yaml login-service.yaml
copy injector/webhook.yaml injector-webhook.yaml
copy injector/disruption-budget.yaml injector-disruption-budget.yaml
copy policy/policy.yaml admission-policy.yaml
copy alerts/rules.yaml alerts.yaml

# render VALUES prints the chart with the login and the injector, which the install files leave room for.
render() {
  helm template deploy/chart --namespace workspace-routing --kube-version 1.30.0 \
    --set routingSuffix=example.com,injector.enabled=true,login.enabled=true \
    --set login.url=https://example.com,login.issuer=https://example.com,login.clientID=example --set "$1"
}

# roles CHART FILE KINDS SUFFIXES writes the objects of a rendered chart whose kind and end of name match those patterns.
# For a Deployment it writes a patch with the digest of the rules.
roles() {
  {
    echo "# Generated from deploy/chart/permissions.yaml by make generate. Do not edit."
    awk -v wanted="^($3)/workspace-routing$4\$" '
      function flush() {
        if (kind == "Deployment") object = head "spec:\n  template:\n    metadata:\n      annotations:\n" digest "\n"
        if ((kind "/" name) ~ wanted) printf "%s%s", (written++ ? "---\n" : ""), object
        object = kind = name = head = digest = ""
      }
      /^---$/ { flush(); next }
      /^# Source: / || /^$/ { next }
      /^kind: / { kind = $2 }
      /^  name: / && name == "" { name = $2 }
      /workspacerouting.io\/rbac-digest/ { digest = $0 }
      { sub(/namespace: "workspace-routing"/, "namespace: workspace-routing"); object = object $0 "\n" }
      /^  namespace: / && head == "" { head = object }
      END { flush() }
    ' <<<"$1"
  } >"config/$2"
}

all='ServiceAccount|(Cluster)?Role(Binding)?'
chart=$(render openshift=false)
roles "$chart" rbac/controller.yaml "$all" '(-tenant)?'
roles "$chart" rbac/users.yaml "$all" '-(edit|view)'
roles "$chart" login/rbac.yaml "$all" -login
roles "$chart" injector/rbac.yaml "$all" -injector
chart=$(render openshift=true)
roles "$chart" openshift/rbac.yaml "$all" -openshift
roles "$chart" openshift/tenant-patch.yaml "$all" -tenant
roles "$chart" injector/rbac-openshift.yaml "$all" -injector-openshift
chart=$(render openshift=true,login.provider=openshift,login.issuer=)
roles "$chart" login-openshift/rbac.yaml "$all" -login-openshift
roles "$chart" login-openshift/controller-rbac.yaml 'Role(Binding)?' -openshift

# The bases for scope namespaces are patches, so both scopes have the same objects.
patched='Deployment|(Cluster)?Role'
chart=$(render openshift=false,rbac.scope=namespaces,rbac.gatewayAPI=true)
roles "$chart" kubernetes-namespaces/patch.yaml "$patched" '(-tenant)?'
chart=$(render openshift=true,rbac.scope=namespaces,rbac.gatewayAPI=true)
roles "$chart" openshift-namespaces/patch.yaml "$patched" '(-tenant|-openshift)?'
roles "$chart" injector-namespaces/patch.yaml "$patched" '-injector(-openshift)?'

chart=$(render openshift=false,sleep.enabled=true)
roles "$chart" sleep/rbac.yaml "$all" -sleep
# With scope namespaces the rights to write join the tenant role, so that each namespace's one RoleBinding is enough.
chart=$(render openshift=false,rbac.scope=namespaces,rbac.gatewayAPI=true,sleep.enabled=true)
roles "$chart" sleep-kubernetes-namespaces/rbac.yaml "$all" '-(sleep|tenant)'
chart=$(render openshift=true,rbac.scope=namespaces,rbac.gatewayAPI=true,sleep.enabled=true)
roles "$chart" sleep-openshift-namespaces/rbac.yaml "$all" '-(sleep|tenant)'

# build DIR FILE
build() {
  local objects
  objects=$(kustomize build "config/$1")
  printf '# Generated from config/%s by make generate. Do not edit.\n%s\n' "$1" "$objects" >"deploy/$2"
}

build kubernetes kubernetes.yaml
build openshift openshift.yaml
build kubernetes-namespaces kubernetes-namespaces.yaml
build openshift-namespaces openshift-namespaces.yaml
build login login.yaml
build login-openshift login-openshift.yaml
build injector injector.yaml
build injector-namespaces injector-namespaces.yaml
build sleep sleep.yaml
build sleep-kubernetes-namespaces sleep-kubernetes-namespaces.yaml
build sleep-openshift-namespaces sleep-openshift-namespaces.yaml
build policy admission-policy.yaml
build alerts alerts.yaml
