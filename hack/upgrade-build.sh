#!/usr/bin/env bash
# Builds both sides of the upgrade tests: each release in bin/releases/COMMIT, and this code in bin.
set -euo pipefail
cd "$(dirname "$0")/.."

# Stamping would give a release this checkout's version, and link every program again after each commit.
build() { go -C "$1" build -buildvcs=false -ldflags='-s -w' -o bin/ . ./cmd/proxy; }

while read -r release; do
  folder=bin/releases/${release:0:7}
  if [ "$(cat "$folder/.commit" 2>/dev/null)" != "$release" ]; then
    if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
      echo "The release $release is not in this checkout's history." >&2
      echo "Use a full Git clone; in a shallow one, run: git fetch --unshallow" >&2
      exit 1
    fi
    rm -rf "$folder"
    mkdir -p "$folder"
    # apidiff compiles every package that it finds, and the development tools have no API to compare.
    git archive "$release" -- . ':!hack/*.go' ':!internal/localcluster' ':!test' | tar -x -C "$folder"
    echo "$release" >"$folder/.commit"
  fi
  build "$folder"
done <test/testdata/upgrade/releases.txt
build .
