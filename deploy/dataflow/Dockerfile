# The launcher image of a Flex Template. `make templates` builds one for each command.
FROM gcr.io/dataflow-templates-base/go-template-launcher-base:latest
ARG COMMAND
# The binary runs the command whose name it has.
COPY lancebeam /lancebeam/${COMMAND}
ENV FLEX_TEMPLATE_GO_BINARY=/lancebeam/${COMMAND}
ENTRYPOINT ["/opt/google/dataflow/go_template_launcher"]
