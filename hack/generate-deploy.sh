#!/usr/bin/env bash
# Writes the install files, and the chart's copies of them, from config/.
set -euo pipefail
cd "$(dirname "$0")/.."

# build DIR FILE
build() {
  local objects
  objects=$(kustomize build "config/$1")
  printf '# Generated from config/%s by make generate. Do not edit.\n%s\n' "$1" "$objects" >"deploy/$2"
}

build kubernetes kubernetes.yaml
build openshift openshift.yaml
build login login.yaml
build injector injector.yaml
build policy admission-policy.yaml
build alerts alerts.yaml

# copy SOURCE FILE. A chart cannot read outside its own directory.
copy() {
  { echo "# Generated from config/$1 by make generate. Do not edit."; sed '1{/^---$/d;}' "config/$1"; } >"deploy/chart/generated/$2"
}

copy crd/workspacerouting.io_workspaceroutings.yaml crd.yaml
copy crd/workspacerouting.io_workspaceshares.yaml crd-shares.yaml
copy crd/workspacerouting.io_workspaceblocks.yaml crd-blocks.yaml
copy crd/workspacerouting.io_workspacesignouts.yaml crd-signouts.yaml
copy rbac/controller.yaml rbac.yaml
copy rbac/users.yaml rbac-users.yaml
copy openshift/rbac.yaml rbac-openshift.yaml
copy login/rbac.yaml login-rbac.yaml
copy login/service.yaml login-service.yaml
copy injector/rbac.yaml injector-rbac.yaml
copy injector/rbac-openshift.yaml injector-rbac-openshift.yaml
copy injector/webhook.yaml injector-webhook.yaml
copy injector/disruption-budget.yaml injector-disruption-budget.yaml
copy policy/policy.yaml admission-policy.yaml
copy alerts/rules.yaml alerts.yaml
