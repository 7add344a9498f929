#!/bin/sh
# Fetches the jars of Beam's job server for an engine with Maven, unless they are
# there already, and prints their folder.
#
#   fetch.sh flink|spark
set -eu
here=$(cd "$(dirname "$0")" && pwd)
engine=$1
jars=$here/../../.tools/jobserver-$engine-$(cksum <"$here/pom.xml" | cut -d' ' -f1)

if [ ! -d "$jars" ]; then
	command -v mvn >/dev/null || { echo "This needs Maven and Java 17 (Debian: maven)." >&2; exit 1; }
	mvn --batch-mode --quiet --file "$here/pom.xml" --activate-profiles "$engine" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DincludeScope=runtime -Dmdep.prependGroupId -DoutputDirectory="$jars.partial" \
		-DmarkersDirectory="$jars.partial" >&2
	mv "$jars.partial" "$jars"
fi
echo "$jars"
