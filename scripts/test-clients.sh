#!/usr/bin/env bash
# The edit loop under real MCP clients: those named as arguments, or else the first five. Flags after them go to vitest.
# Each runs in a network namespace of its own, where it can reach only a scripted model, and with none of our settings.
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A packages=(
  [claude-code]=@anthropic-ai/claude-code@2.1.358
  [codex]=@openai/codex@0.177.4
  [gemini]=@google/gemini-cli@0.72.0
  [opencode]=opencode-ai@1.19.5
  [inspector]=@modelcontextprotocol/inspector@2.19.0
  [copilot]=@github/copilot@1.0.102
  [qwen]=@qwen-code/qwen-code@0.24.4
  [cline]=cline@3.0.76
)

names=()
while (($#)) && [[ $1 != -* ]]; do
  [[ -v "packages[$1]" ]] || { echo "Unknown client '$1'. Name any of: ${!packages[*]}" >&2 && exit 1; }
  names+=("$1")
  shift
done
((${#names[@]})) || names=(claude-code codex gemini opencode inspector)

node="$PWD/.cache/node-22"
[[ -x "$node/bin/node" ]] || micromamba create --yes --quiet --prefix "$node" -c conda-forge nodejs=22
outer=$(readlink /proc/self/ns/net)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

isolate=(unshare --net)
# Not as root, since some clients behave otherwise then.
((EUID == 0)) || isolate+=(--map-current-user --keep-caps)

test_client() {
  local name=$1 package=${packages[$1]}
  local prefix="$PWD/.cache/clients/$name-${package##*@}"
  shift
  mkdir "$scratch/$name"
  local isolated=(
    env -i HOME="$scratch/$name" PATH="$prefix/node_modules/.bin:$node/bin:/usr/bin:/bin:/usr/sbin:/sbin" NO_COLOR=1
    CLIENT="$name" CLIENT_PREFIX="$prefix" OUTER_NETWORK="$outer" BUILD_SECONDS="${BUILD_SECONDS:-}"
    "${isolate[@]}" scripts/with-loopback.sh
  )
  if [[ ! -e "$prefix/installed" ]]; then
    # Only the client's own install script is needed, and it too runs in the namespace.
    PATH="$node/bin:$PATH" npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel=error "$package"
    "${isolated[@]}" npm rebuild --prefix "$prefix" --offline --no-update-notifier "${package%@*}"
    touch "$prefix/installed"
  fi
  "${isolated[@]}" node_modules/.bin/vitest run --config test/clients/vitest.config.ts "$@"
}

# Side by side, because much of the time goes on waiting for slow builds.
declare -A runs
for name in "${names[@]}"; do
  test_client "$name" "$@" </dev/null >"$scratch/$name.log" 2>&1 &
  runs[$name]=$!
done

failed=()
for name in "${names[@]}"; do
  wait "${runs[$name]}" || failed+=("$name")
  echo "== ${packages[$name]}"
  cat "$scratch/$name.log"
done

if ((${#failed[@]})); then
  echo "Failed under: ${failed[*]}" >&2
  exit 1
fi
