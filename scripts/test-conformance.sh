#!/usr/bin/env bash
# The client scenarios of the protocol's conformance suite against `inspect --url` and `auth`, in each of their revisions.
# The suite's servers bind every interface, so it runs in a network namespace that has only loopback. Linux only.
set -euo pipefail
cd "$(dirname "$0")/.."

version=0.2.0-alpha.12
prefix="$PWD/.cache/conformance-$version"
suite="$prefix/node_modules/@modelcontextprotocol/conformance/dist/index.js"
node="$PWD/.cache/node-22/bin/node"

if [[ ${1-} != --inside ]]; then
  [[ -x $node ]] || micromamba create --yes --quiet --prefix "$PWD/.cache/node-22" -c conda-forge nodejs=22
  [[ -f $suite ]] || npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel=error \
    "@modelcontextprotocol/conformance@$version"
  home=$(mktemp -d)
  trap 'rm -rf "$home"' EXIT
  isolate=(unshare --net)
  ((EUID == 0)) || isolate+=(--map-root-user)
  "${isolate[@]}" env -i HOME="$home" PATH="${node%/*}:/usr/sbin:/usr/bin:/sbin:/bin" \
    bash scripts/test-conformance.sh --inside
  exit
fi

if command -v ip >/dev/null; then
  ip link set lo up
else
  # Slim images have no iproute2. This is the SIOCSIFFLAGS call that sets IFF_UP.
  perl -e 'socket(S, 2, 2, 0) && ioctl(S, 0x8914, $_ = pack("a16 s x22", "lo", 1)) or die "Cannot bring lo up: $!\n"'
fi

passed=0
failed=0
while read -r scenario revisions; do
  client=test/conformance/client.mjs
  [[ $scenario == auth/* ]] && client=test/conformance/auth-client.mjs
  for revision in ${revisions//,/ }; do
    choice=(--spec-version "$revision")
    [[ $revision == extension ]] && choice=(--spec-version 2026-07-28 --force)
    # A scenario that is skipped, or that checks nothing, also exits with 0.
    if output=$(node "$suite" client --command "node $client" --scenario "$scenario" "${choice[@]}" \
      2>&1 </dev/null) && tally=$(grep -o 'Passed: [1-9].*' <<<"$output"); then
      echo "ok      $scenario $revision ($tally)"
      passed=$((passed + 1))
    else
      printf '%s\nFAILED  %s %s\n' "$output" "$scenario" "$revision"
      failed=$((failed + 1))
    fi
  done
done < <(node "$suite" list --client | sed -n 's/^ *- \([^ ]*\) \[\(.*\)\]$/\1 \2/p')

node test/conformance/compare-servers.mjs "$suite" || failed=$((failed + 1))

echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
