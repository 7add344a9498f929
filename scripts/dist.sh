#!/bin/sh
# Writes an archive and a wheel for each platform to a folder, with their checksums.
#
#   dist.sh FOLDER linux/amd64 darwin/arm64 ...
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

version=$(sed -n 's/^const Number = "\(.*\)"$/\1/p' internal/base/version/version.go)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -f "$out"/lancebeam_* "$out"/lancebeam-*.whl

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=lancebeam_${version:?}_${os}_$arch
	export GOOS="$os" GOARCH="$arch"
	scripts/binary.sh "$stage/$name"
	LANCEBEAM_BUILT="$stage/$name" "${PYTHON:-python3}" -m pip wheel --quiet --disable-pip-version-check \
		--no-deps --wheel-dir "$out" . &
	wheel=$!
	for link in buildindex plansplits mergecolumns; do ln -s lancebeam "$stage/$name/$link"; done
	cp -R README.md CONTRIBUTING.md docs deploy examples "$stage/$name/"
	# The variable keeps macOS from adding files of its own.
	COPYFILE_DISABLE=1 tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	wait "$wheel"
	rm -r "${stage:?}/$name"
done

sum=sha256sum
command -v sha256sum >/dev/null || sum="shasum -a 256"
cd "$out"
$sum lancebeam_*.tar.gz lancebeam-*.whl | tee "lancebeam_${version}_checksums.txt"
