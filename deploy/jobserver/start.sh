#!/bin/sh
# Runs Beam's job server for an engine. Further arguments go to the server, such
# as --job-port=8099, --flink-master=HOST:PORT or --spark-master-url=URL. Without
# a master it runs each job on an engine in its own process.
#
#   start.sh flink|spark [ARGUMENT...]
set -eu
case ${1-} in
flink) main=org.apache.beam.runners.flink.FlinkJobServerDriver ;;
spark) main=org.apache.beam.runners.spark.SparkJobServerDriver ;;
*) echo "usage: $0 flink|spark [ARGUMENT...]" >&2; exit 2 ;;
esac
jars=$("$(dirname "$0")/fetch.sh" "$1")
shift

# Both engines serialise the JDK's own classes by reflection.
for package in java.lang java.lang.invoke java.net java.nio java.util java.util.concurrent java.io \
	java.util.concurrent.atomic sun.nio.ch sun.nio.cs sun.security.action sun.util.calendar; do
	JAVA_OPTS="${JAVA_OPTS-} --add-opens=java.base/$package=ALL-UNNAMED"
done
# shellcheck disable=SC2086 # JAVA_OPTS is a list
exec java $JAVA_OPTS -cp "$jars/*" $main --job-host=localhost --expansion-port=0 "$@"
