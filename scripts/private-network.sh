#!/bin/sh
# Runs a command in a network namespace of its own, which has only loopback.
set -eu
command -v ip >/dev/null && command -v unshare >/dev/null ||
	{ echo "This needs Linux, with unshare and ip (Debian: util-linux, iproute2)." >&2; exit 1; }
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
