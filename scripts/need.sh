#!/bin/sh
# Fails, saying what to install, unless this machine has all the tools named.
#
#   need.sh go python network java mvn qemu git tar protoc apt
set -u
cd "${0%/*}/.." || exit
status=0

has() { command -v "$1" >/dev/null; }

lacks() {
	echo "This needs $*" >&2
	status=1
}

need_go() {
	while read -r directive wanted; do
		[ "$directive" = go ] && break
	done <go.mod
	if ! has go; then
		lacks "Go $wanted or later: https://go.dev/dl/"
	elif ! cause=$(go list -m 2>&1); then
		lacks "Go $wanted or later: https://go.dev/dl/ ($cause)"
	fi
}

need_python() {
	python=${PYTHON:-python3}
	if ! has "$python" || ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
		lacks "Python 3.11 or later (Debian: python3). Name another with PYTHON=."
	elif ! "$python" -c 'import venv, ensurepip' 2>/dev/null; then
		lacks "Python's venv module (Debian: python3-venv)."
	fi
}

# Only Linux has network namespaces, and only there do tests use them.
need_network() {
	[ -e /proc/self/ns ] || return 0
	if ! has ip || ! has unshare || ! has nsenter; then
		lacks "ip, unshare and nsenter (Debian: iproute2, util-linux)."
	elif ! unshare --map-root-user --net sh -c : 2>/dev/null; then
		lacks "leave to make user namespaces (Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0)."
	fi
}

for tool; do
	case $tool in
	go | python | network) "need_$tool" ;;
	java) has java || lacks "Java 17 (Debian: openjdk-17-jre-headless)." ;;
	mvn) has mvn || lacks "Maven (Debian: maven)." ;;
	qemu) has qemu-aarch64-static || lacks "qemu-aarch64-static, on Linux (Debian: qemu-user-static)." ;;
	apt) has apt-get || lacks "apt-get, to download Debian's dictionaries. Elsewhere, copy .data/dictionaries from Debian." ;;
	protoc) has protoc || lacks "protoc (Debian: protobuf-compiler)." ;;
	*) has "$tool" || lacks "$tool (Debian: $tool)." ;;
	esac
done
exit $status
