#!/usr/bin/env bash
# Tests `init` and `dev` on real Python, Go, Rust, Ruby, pnpm, Yarn, Maven, Gradle and .NET projects.
# The toolchains come from conda-forge, npm and Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

install_into() {
  local folder=$1 action=create
  shift
  (($#)) || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Missing: $*. Install them, or install micromamba and run this again." >&2
    exit 1
  fi
  [[ -d "$folder/conda-meta" ]] && action=install
  micromamba "$action" --yes --quiet --prefix "$folder" -c conda-forge "$@"
  hash -r
}

prefix="$PWD/.cache/toolchains"
export PATH="$prefix/bin:$PATH"

missing=()
python3 -c 'import mcp.server.fastmcp, hatchling, editables, debugpy' 2>/dev/null ||
  missing+=(python 'mcp<2' hatchling editables debugpy)
command -v uv >/dev/null || missing+=(uv)
# This build of Go does not bring a C compiler along.
command -v go >/dev/null || missing+=(go-nocgo)
cargo --version >/dev/null 2>&1 || missing+=(rust)

install_into "$prefix" "${missing[@]}"

if [[ ! -x "$prefix/npm/node_modules/.bin/yarn" ]]; then
  npm install --silent --ignore-scripts --prefix "$prefix/npm" pnpm@10 @yarnpkg/cli-dist@4
fi
export PATH="$prefix/npm/node_modules/.bin:$PATH"

# Maven runs offline, on the plugins in Debian's repository folder.
debs=()
command -v mvn >/dev/null || debs+=(maven)
command -v javac >/dev/null || debs+=(default-jdk-headless)
for plugin in clean compiler dependency resources; do
  [[ -d "/usr/share/maven-repo/org/apache/maven/plugins/maven-$plugin-plugin" ]] || debs+=("libmaven-$plugin-plugin-java")
done
# The plugins' descriptors refer to these, but their packages do not depend on them.
[[ -d /usr/share/maven-repo/junit/junit/4.x ]] || debs+=(junit4)
[[ -d /usr/share/maven-repo/org/junit/junit-bom ]] || debs+=(junit5)

if ((${#debs[@]})); then
  if command -v apt-get >/dev/null; then
    apt=(apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "${debs[@]}"
  else
    echo "The Maven tests need Debian's or Ubuntu's packages, so they are left out." >&2
    set -- --exclude test/toolchains/maven.test.ts "$@"
  fi
fi

# These have a folder of their own, late on PATH, so that the JDK that comes with Gradle does not replace Maven's.
large="$PWD/.cache/gradle-dotnet"
export PATH="$PATH:$large/bin:$large/lib/dotnet"
missing=()
command -v gradle >/dev/null || missing+=(gradle)
command -v dotnet >/dev/null || missing+=(dotnet-sdk)
install_into "$large" "${missing[@]}"

# Beside Python, one of the two would have to be an older version.
export PATH="$PATH:$PWD/.cache/ruby/bin"
command -v bundle >/dev/null || install_into "$PWD/.cache/ruby" ruby

npx vitest run --config test/toolchains/vitest.config.ts "$@"
