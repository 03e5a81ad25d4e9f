#!/usr/bin/env bash
# The main job with the bundle under other runtimes: those named as arguments, or else all of them.
set -euo pipefail
cd "$(dirname "$0")/.."

from_conda() {
  local prefix="$PWD/.cache/$1" program=$2 package=$3
  [[ -x "$prefix/bin/$program" ]] || micromamba create --yes --quiet --prefix "$prefix" -c conda-forge "$package"
  runtime=("$prefix/bin/$program")
}

(($#)) || set -- node-18 node-22 node-24 bun deno
failed=()
for name in "$@"; do
  case $name in
    node-*) from_conda "$name" node "nodejs=${name#node-}" ;;
    bun) runtime=("$PWD/node_modules/.bin/bun") ;;
    deno) from_conda deno deno deno=2; runtime+=(run -A) ;;
    *) echo "Unknown runtime '$name'. Name node-<major>, bun or deno." >&2 && exit 1 ;;
  esac
  echo "== $name: $("${runtime[0]}" --version | sed -n 1p)"
  RELOADEROO_COMMAND=$(node -p 'JSON.stringify(process.argv.slice(1))' "${runtime[@]}" "$PWD/dist/main.js") \
    DENO_NO_UPDATE_CHECK=1 npx vitest run test/main-job.test.ts || failed+=("$name")
done

if ((${#failed[@]})); then
  echo "Failed under: ${failed[*]}" >&2
  exit 1
fi
