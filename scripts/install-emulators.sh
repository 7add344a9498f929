#!/bin/sh
# Installs SeaweedFS and Azurite under .tools/, and prints the variables that make
# the tests use them. It needs micromamba and npm.
#
#   emulators=$(scripts/install-emulators.sh) && eval "$emulators"
set -eu

seaweedfs=4.18
azurite=3.35.0

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
weed_home=$tools/seaweedfs-$seaweedfs
azurite_home=$tools/azurite-$azurite

if [ ! -x "$weed_home/bin/weed" ]; then
	micromamba create --yes --quiet --prefix "$weed_home" --channel conda-forge "seaweedfs=$seaweedfs" >&2
fi
if [ ! -x "$azurite_home/node_modules/.bin/azurite-blob" ]; then
	mkdir -p "$azurite_home"
	echo '{"private": true}' >"$azurite_home/package.json"
	(cd "$azurite_home" && npm install --ignore-scripts --no-audit --no-fund "azurite@$azurite") >&2
fi

echo "export LANCEBEAM_TEST_WEED='$weed_home/bin/weed'"
echo "export LANCEBEAM_TEST_AZURITE='$azurite_home/node_modules/.bin/azurite-blob'"
