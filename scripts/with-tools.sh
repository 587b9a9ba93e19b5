#!/bin/sh
# Runs a command with the locked packages installed and on PATH.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
cd "$root"

node_version=$(node --print process.versions.node)
if [ "${node_version%%.*}" -lt 26 ]; then
  echo "pi-pleat needs Node.js 26 or later; this is $node_version." >&2
  exit 1
fi

if [ ! -x node_modules/.bin/vitest ] || [ package-lock.json -nt node_modules/.package-lock.json ]; then
  npm ci --include=dev >&2
fi

PATH="$root/node_modules/.bin:$PATH"
export PATH
exec "$@"
