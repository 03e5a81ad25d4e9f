#!/usr/bin/env bash
# `npm test`, with the packed and installed package as the command under test. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/.."

# Outside the checkout, where the package cannot fall back on our node_modules.
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
npm pack --silent --pack-destination "$prefix"
npm install --global --silent --prefix "$prefix" "$prefix"/reloaderoo-*.tgz

RELOADEROO_COMMAND=$(node -p 'JSON.stringify([process.execPath, process.argv[1]])' "$prefix/bin/reloaderoo") \
  npm test -- "$@"
