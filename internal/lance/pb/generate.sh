#!/bin/sh
# Regenerates the Go code beside each .proto file. Needs protoc on the PATH.
set -eu
cd "$(dirname "$0")"
plugin=$(go tool -n protoc-gen-go)
protoc --plugin=protoc-gen-go="$plugin" --go_out=. --go_opt=paths=source_relative ./*/*.proto
