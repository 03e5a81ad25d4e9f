#!/usr/bin/env bash
# The end-to-end tests on this machine's standalone executable. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/.."

npm run build:bin
RELOADEROO_COMMAND=$(node -p 'JSON.stringify([path.resolve("dist-bin", ["reloaderoo", os.platform(), os.arch()].join("-"))])') \
  npx vitest run --exclude 'test/*.unit.test.ts' --exclude test/install-script.test.ts "$@"
