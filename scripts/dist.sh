#!/bin/sh
# Writes a static archive for each platform to a folder, with their checksums.
#
#   dist.sh FOLDER linux/amd64 darwin/arm64 ...
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

version=$(sed -n 's/^const Number = "\(.*\)"$/\1/p' internal/version/version.go)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -f "$out"/lancebeam_*

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=lancebeam_${version:?}_${os}_$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -ldflags='-s -w' -o "$stage/$name/" ./cmd/...
	cp -R README.md CONTRIBUTING.md docs "$stage/$name/"
	# The variable keeps macOS from adding files of its own.
	COPYFILE_DISABLE=1 tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	rm -r "${stage:?}/$name"
	echo "$out/$name.tar.gz"
done

sum=sha256sum
command -v sha256sum >/dev/null || sum="shasum -a 256"
cd "$out"
$sum lancebeam_*.tar.gz >"lancebeam_${version}_checksums.txt"
