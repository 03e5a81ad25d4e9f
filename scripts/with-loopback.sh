#!/bin/sh
# Runs a command after bringing up the loopback interface, which is down in a new network namespace.
set -eu
if command -v ip >/dev/null; then
  ip link set lo up
else
  # Slim images have no iproute2. This is the SIOCSIFFLAGS call that sets IFF_UP.
  perl -e 'socket(S, 2, 2, 0) && ioctl(S, 0x8914, $_ = pack("a16 s x22", "lo", 1)) or die "Cannot bring lo up: $!\n"'
fi
exec "$@"
