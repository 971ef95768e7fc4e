#!/usr/bin/env bash
# Builds both sides of the upgrade tests: the release in bin/upgrade-from, and this code in bin.
set -euo pipefail
cd "$(dirname "$0")/.."

release=411e9c6b90b11fa05eb59ace515d968d81ae791c
folder=bin/upgrade-from

if [ "$(cat $folder/.commit 2>/dev/null)" != $release ]; then
  if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "The release (commit $release) is not in this checkout's history." >&2
    echo "Use a full Git clone; in a shallow one, run: git fetch --unshallow" >&2
    exit 1
  fi
  rm -rf $folder
  mkdir -p $folder
  git archive $release | tar -x -C $folder
  echo $release >$folder/.commit
fi

# Stamping would give the release this checkout's version, and link both sides again after every commit.
for source in $folder .; do
  go -C $source build -buildvcs=false -o bin/ . ./cmd/proxy
done
