#!/usr/bin/env bash
# Writes a release to dist/: the command line for each target, an image for each Linux one, the chart and checksums.
# It reads VERSION, TARGETS and IMG, which make release sets.
set -euo pipefail
cd "$(dirname "$0")/.."

name=workspace-routing
image=${IMG:-$name:$VERSION}
read -ra targets <<<"$TARGETS"

fail() {
  echo "$*" >&2
  exit 1
}

check_input() {
  # It has to fit a file name, an image's tag and a chart's version.
  [[ $VERSION =~ ^[A-Za-z0-9]+([.-][A-Za-z0-9]+)*$ ]] ||
    fail "VERSION is '$VERSION'. Give one such as v1.2.3: letters and digits, joined by dots or hyphens."
  [[ $image =~ ^[A-Za-z0-9][A-Za-z0-9._:/-]*$ ]] || fail "IMG is '$image', not an image such as registry.example.com/name:tag."
  [ ${#targets[@]} -gt 0 ] || fail "TARGETS is empty. Give some, such as 'linux/amd64 darwin/arm64'."
  local known target
  known=$(go tool dist list)
  for target in "${targets[@]}"; do
    grep -qxF -- "$target" <<<"$known" || fail "TARGETS has '$target', which go tool dist list does not."
  done
}

package_chart() {
  # Helm takes only a semantic version, and an untagged commit has none.
  local version=0.0.0+$VERSION
  [[ ! $VERSION =~ ^v?[0-9]+\.[0-9]+\.[0-9]+(-|$) ]] || version=${VERSION#v}
  cp -R deploy/chart "$work/chart"
  sed "s|^image: .*|image: \"$image\"|" deploy/chart/values.yaml >"$work/chart/values.yaml"
  helm package "$work/chart" --version "$version" --app-version "$VERSION" --destination "$out" >/dev/null
}

build() {
  local os=${1%/*} arch=${1#*/} program
  program=$out/$name-$VERSION-$os-$arch$(GOOS=$os GOARCH=$arch go env GOEXE)
  echo "Building $1"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -o "$program" \
    -ldflags "-s -w -X $(go list -m)/internal/cli.version=$VERSION" .
  # The linker says nothing when the variable has moved.
  if [ "$1" = "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" ]; then
    [[ $("$program" version) == *"$VERSION"* ]] || fail "The program does not report version $VERSION."
  fi
  if [ "$os" = linux ]; then
    go run ./hack/image -image "$image" -arch "$arch" -version "$VERSION" -o "$out/$name-$VERSION-image-$arch.tar" >/dev/null
  fi
}

check_input
# Nothing reaches dist/ until all of it is built.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/dist
mkdir "$out"

package_chart
for target in "${targets[@]}"; do
  build "$target"
done
sums=$(cd "$out" && if command -v sha256sum >/dev/null; then sha256sum -- *; else shasum -a 256 -- *; fi)
echo "$sums" >"$out/SHA256SUMS"

mkdir -p dist
mv "$out"/* dist/
echo "Wrote to dist/, with SHA256SUMS:"
echo "$sums"
