# Flink with the commands, so that a task manager can start them as workers.
# Not run. Build it from the top of the checkout, after `make build` on Linux.
FROM flink:1.20-java17
COPY bin/ /opt/lancebeam/
