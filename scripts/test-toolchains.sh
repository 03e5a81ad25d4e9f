#!/usr/bin/env bash
# Tests `init` and `dev` on real Python, Go and Rust projects, with toolchains from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix="$PWD/.cache/toolchains"
export PATH="$prefix/bin:$PATH"

missing=()
python3 -c 'import mcp.server.fastmcp, hatchling, editables' 2>/dev/null || missing+=(python 'mcp<2' hatchling editables)
command -v uv >/dev/null || missing+=(uv)
# This build of Go does not bring a C compiler along.
command -v go >/dev/null || missing+=(go-nocgo)
cargo --version >/dev/null 2>&1 || missing+=(rust)

if ((${#missing[@]})); then
  if ! command -v micromamba >/dev/null; then
    echo "Missing: ${missing[*]}. Install them, or install micromamba and run this again." >&2
    exit 1
  fi
  [[ -d "$prefix/conda-meta" ]] && action=install || action=create
  micromamba "$action" --yes --quiet --prefix "$prefix" -c conda-forge "${missing[@]}"
  hash -r
fi

npx vitest run --config test/toolchains/vitest.config.ts "$@"
