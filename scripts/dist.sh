#!/bin/sh
# Writes a static archive for each platform to a folder, with their checksums.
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
rm -f "$out"/lancebeam_*

# The binary holds other people's code, whose licences must travel with it.
copy_licences() {
	modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/lancebeam)
	printf 'go %s\n%s\n' "$(go env GOROOT)" "$modules" | sort -u | while read -r module folder; do
		mkdir -p "$1/$module"
		for file in "$folder"/LICEN[CS]E* "$folder"/COPYING* "$folder"/NOTICE* "$folder"/PATENTS; do
			[ ! -f "$file" ] || cat "$file" >"$1/$module/${file##*/}"
		done
	done
}

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=lancebeam_${version:?}_${os}_$arch
	export CGO_ENABLED=0 GOOS="$os" GOARCH="$arch"
	go build -ldflags='-s -w' -o "$stage/$name/" ./cmd/lancebeam
	for link in buildindex plansplits mergecolumns; do ln -s lancebeam "$stage/$name/$link"; done
	cp -R README.md CONTRIBUTING.md docs deploy examples "$stage/$name/"
	copy_licences "$stage/$name/licenses"
	# The variable keeps macOS from adding files of its own.
	COPYFILE_DISABLE=1 tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	rm -r "${stage:?}/$name"
	echo "$out/$name.tar.gz"
done

sum=sha256sum
command -v sha256sum >/dev/null || sum="shasum -a 256"
cd "$out"
$sum lancebeam_*.tar.gz >"lancebeam_${version}_checksums.txt"
