export CGO_ENABLED := 0

PYTHON ?= python3
VENV := .venv
GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
DEMO := .data/readings.lance

.PHONY: build demo venv test test-go test-integration test-runners soak lint bench templates generate clean needs-go

build: needs-go
	go build -o bin/ ./cmd/...

demo: build
	rm -rf $(DEMO)
	go run ./examples/sampletable --dataset $(DEMO)
	bin/buildindex --dataset $(DEMO) --column sensor --type btree
	bin/buildindex verify --dataset $(DEMO) --name sensor_idx
	bin/buildindex list --dataset $(DEMO)

test: test-go test-integration

test-go: needs-go venv
	go test ./...

test-integration: build venv
	$(VENV)/bin/python -m pytest -q

test-runners: build venv
	deploy/jobserver/fetch.sh flink
	deploy/jobserver/fetch.sh spark
	scripts/private-network.sh $(VENV)/bin/python -m pytest -q integration/runners $(PYTEST)

soak: build venv
	scripts/soak.sh

venv: $(VENV)/installed

$(VENV)/installed: integration/requirements.txt
	@$(PYTHON) -c 'import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "The tests need Python 3.11 or later, with its venv module (Debian: python3-venv)."; exit 1; }
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

lint: needs-go venv $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy $$(git ls-files '*.py' | grep -vE '^integration/|/testdata/')

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv .tools/golangci-lint $@

bench: build venv
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r bench/requirements.txt
	$(VENV)/bin/python -m bench $(BENCH)

# Builds, pushes and registers a Dataflow Flex Template for each command.
templates: needs-go
	@test -n "$(IMAGES)" -a -n "$(TEMPLATES)" || \
		{ echo "Usage: make templates IMAGES=<image repository> TEMPLATES=gs://<bucket>/<folder>"; exit 2; }
	GOOS=linux GOARCH=amd64 go build -o dist/templates/ ./cmd/...
	set -e; for command in $(notdir $(wildcard cmd/*)); do \
		docker build --platform linux/amd64 --build-arg COMMAND=$$command --tag "$(IMAGES)/$$command" \
			--file deploy/dataflow/Dockerfile dist/templates; \
		docker push "$(IMAGES)/$$command"; \
		gcloud dataflow flex-template build "$(TEMPLATES)/$$command.json" --image "$(IMAGES)/$$command" \
			--sdk-language GO --metadata-file deploy/dataflow/$$command.json; \
	done

generate:
	internal/pb/generate.sh

clean:
	rm -rf bin .data

needs-go:
	@command -v go >/dev/null || { echo "This needs Go 1.26 or later: https://go.dev/dl/"; exit 1; }
