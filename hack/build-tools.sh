#!/usr/bin/env bash
# Builds parts of a control plane from their Go modules, for machines for which conda-forge has no package.
# The Kubernetes release fixes every module's version, etcd's too, and Go checks each against its checksum database.
# Usage: hack/build-tools.sh FOLDER KUBERNETES_VERSION PROGRAM...
set -euo pipefail

mkdir -p "$1/bin"
bin=$(cd "$1/bin" && pwd)
version=$2
shift 2

missing=()
for program in "$@"; do
  [ -x "$bin/$program" ] || missing+=("$program")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if [[ ! $version =~ ^1\.([0-9]+)\.[0-9]+$ ]]; then
  echo "KUBERNETES_VERSION is '$version', not a release such as 1.34.3." >&2
  exit 1
fi
minor=${BASH_REMATCH[1]}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GOWORK=off

# Kubernetes takes its libraries from folders that its module leaves out. They are published as v0.x.y.
upstream=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$version")
{
  echo "module tools"
  grep -E '^(go|godebug) ' "$upstream"
  echo "require k8s.io/kubernetes v$version"
  awk -v version="v0.${version#1.}" '$2 == "=>" && $3 ~ /staging/ {print "replace", $1, "=>", $1, version}' "$upstream"
} >go.mod

# Without these, the programs take themselves for v0.0.0.
ldflags="-s -w"
for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
  ldflags+=" -X $package.gitVersion=v$version -X $package.gitMajor=1 -X $package.gitMinor=$minor"
done

for program in "${missing[@]}"; do
  package=k8s.io/kubernetes/cmd/$program
  [ "$program" != etcd ] || package=go.etcd.io/etcd/server/v3
  echo "Building $program into $bin; the first time takes minutes"
  CGO_ENABLED=0 go build -mod=mod -ldflags "$ldflags" -o "$bin/$program" "$package"
done
