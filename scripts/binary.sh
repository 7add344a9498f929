#!/bin/sh
# Writes the static binary for GOOS and GOARCH to a folder. It holds other people's code, so their
# licences go beside it.
#
#   binary.sh FOLDER
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

export CGO_ENABLED=0
go build -ldflags='-s -w' -o "$out/lancebeam" ./cmd/lancebeam

modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/lancebeam)
printf 'go %s\n%s\n' "$(go env GOROOT)" "$modules" | sort -u | while read -r module folder; do
	mkdir -p "$out/licenses/$module"
	for file in "$folder"/LICEN[CS]E* "$folder"/COPYING* "$folder"/NOTICE* "$folder"/PATENTS; do
		[ ! -f "$file" ] || cat "$file" >"$out/licenses/$module/${file##*/}"
	done
done
