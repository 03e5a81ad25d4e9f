#!/bin/sh
# Installs the standalone reloaderoo executable for this machine, once its SHA-256 sum has been checked.
set -eu

# The release workflow fills this in.
RELEASE_URL=""

usage() {
  cat <<'END'
Usage: install.sh [--base-url <url>] [--dir <folder>]

  --base-url  Where the executables and SHA256SUMS are (or RELOADEROO_BASE_URL)
  --dir       Where to put reloaderoo (or RELOADEROO_INSTALL_DIR; default: ~/.local/bin)
END
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

system_name() {
  case "$(uname -s) $(uname -m)" in
    "Linux x86_64") echo linux-x64 ;;
    "Linux aarch64" | "Linux arm64") echo linux-arm64 ;;
    "Darwin x86_64") echo darwin-x64 ;;
    "Darwin arm64") echo darwin-arm64 ;;
    MINGW*" x86_64" | MSYS*" x86_64") echo windows-x64 ;;
    *) fail "There is no executable for $(uname -sm). Use the npm package." ;;
  esac
}

download() {
  if has curl; then
    curl -fsSL -o "$scratch/$1" "$base_url/$1"
  elif has wget; then
    wget -q -O "$scratch/$1" "$base_url/$1"
  else
    fail "curl or wget is needed."
  fi || fail "Could not download $base_url/$1. Nothing was installed."
}

sha256() {
  if has sha256sum; then
    sha256sum <"$1"
  elif has shasum; then
    shasum -a 256 <"$1"
  else
    fail "sha256sum or shasum is needed."
  fi
}

check_sum() {
  expected=$(awk -v name="$1" '$2 == name { print $1 }' "$scratch/SHA256SUMS")
  [ -n "$expected" ] || fail "SHA256SUMS has no sum for $1. Nothing was installed."
  actual=$(sha256 "$scratch/$1")
  [ "${actual%% *}" = "$expected" ] || fail "$1 does not match its SHA-256 sum. Nothing was installed."
}

# Everything happens in here, so that a download of this script that was cut short does nothing.
main() {
  base_url=${RELOADEROO_BASE_URL:-$RELEASE_URL}
  dir=${RELOADEROO_INSTALL_DIR:-}
  while [ $# -gt 0 ]; do
    case $1 in
      --base-url=*) base_url=${1#*=} ;;
      --dir=*) dir=${1#*=} ;;
      --base-url | --dir)
        [ $# -gt 1 ] || fail "$1 needs a value."
        if [ "$1" = --dir ]; then dir=$2; else base_url=$2; fi
        shift
        ;;
      -h | --help) usage && exit ;;
      *) fail "Unknown argument '$1'. See --help." ;;
    esac
    shift
  done
  [ -n "$base_url" ] || fail "Say where the executables are, with --base-url or RELOADEROO_BASE_URL."
  base_url=${base_url%/}
  dir=${dir:-$HOME/.local/bin}
  system=$(system_name)
  case $system in windows-*) suffix=.exe ;; *) suffix= ;; esac
  name=reloaderoo-$system$suffix
  target=$dir/reloaderoo$suffix
  [ ! -d "$target" ] || fail "$target is a folder."

  scratch=$(mktemp -d)
  staged=$dir/.reloaderoo-$$$suffix
  trap 'rm -rf "$scratch" "$staged"' EXIT
  trap 'exit 1' HUP INT TERM
  download SHA256SUMS
  download "$name"
  check_sum "$name"

  # It is tried beside its target and then renamed, so a working copy is never lost or seen half written.
  mkdir -p "$dir"
  mv "$scratch/$name" "$staged"
  chmod 755 "$staged"
  version=$("$staged" --version </dev/null) || fail "$name does not run on this machine. Nothing was installed."
  mv -f "$staged" "$target"
  echo "Installed reloaderoo $version as $target"
  case ":$PATH:" in *":$dir:"*) ;; *) echo "Add $dir to your PATH." ;; esac
}

main "$@"
