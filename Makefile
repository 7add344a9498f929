export CGO_ENABLED := 0

export PYTHON ?= python3
VENV := .venv
LATEST := .data/latest
GOLANGCI_LINT_VERSION := 2.12.2
LINTER_HOME := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(LINTER_HOME)/bin/golangci-lint
DEMO := .data/readings.lance
DICTIONARIES := .data/dictionaries
DIST := dist
# The commands that also work under their own names.
LINKS := buildindex plansplits mergecolumns
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# Keeps the builder's paths out of a release. Set it empty to share the build cache with `make build`.
TRIMPATH := -trimpath
# These compile in seconds. The rest of ARM64_TESTS needs most of the dependencies.
KERNELS := ./vector/internal/kernel ./internal/lance/lancefile/fastlanes ./internal/lance/lancefile/fsst
ARM64_TESTS := $(KERNELS) ./internal/lance/lancefile/reader/... ./internal/lance/lancefile/writer ./internal/arrowutil/sortkey ./internal/scratch/extsort

.PHONY: build demo venv dictionaries test test-go test-race test-integration test-runners soak lint bench templates generate clean
.PHONY: vet prebuilt-linter test-latest build-race check-api record-api dist test-install test-arm64 test-arm64-kernels release-check

build: needs-go
	go build -o bin/ ./cmd/lancebeam
	for name in $(LINKS); do ln -sf lancebeam bin/$$name; done

demo: build
	rm -rf $(DEMO)
	go run ./examples/sampletable --dataset $(DEMO)
	bin/lancebeam buildindex --dataset $(DEMO) --column sensor --type btree
	bin/lancebeam buildindex --dataset $(DEMO) --column taken_at --type zonemap
	go run ./examples/sampletable --dataset $(DEMO) --rows 200000 --appends 40
	bin/lancebeam status --dataset $(DEMO) --older_than 0s
	bin/lancebeam maintain --dataset $(DEMO) --older_than 0s --verify
	bin/lancebeam status --dataset $(DEMO) --older_than 0s --check

test: needs-go needs-python needs-network test-go check-api test-integration

test-go: needs-go venv dictionaries
	go test -vet=off ./...

# The race detector needs cgo, which the product does not. Compiling is most of the
# time, and is quicker without inlining, debug information and GCS's gRPC extras. SeaweedFS
# and Azurite are left to test-go.
RACE_FLAGS := -race -gcflags='all=-l -dwarf=false' -tags disable_grpc_modules
RACE := ./pipelines ./cleanup ./internal/beam/dofn ./internal/engine/workdir ./internal/store ./internal/scratch ./internal/lance/lancefile/reader/fetch
test-race: needs-go venv
	CGO_ENABLED=1 LANCEBEAM_STRIDE=61 LANCEBEAM_TEST_WEED= LANCEBEAM_TEST_AZURITE= go test $(RACE_FLAGS) -vet=off $(RACE)

build-race: needs-go
	CGO_ENABLED=1 go build $(RACE_FLAGS) $(RACE)

test-integration: needs-network build venv
	$(VENV)/bin/python -m pytest -q --numprocesses 2 --dist worksteal $(PYTEST)

# Runs the judge's tests against whatever `pip install` gives today.
test-latest: needs-go needs-network build dictionaries
	$(MAKE) venv VENV=$(LATEST)
	$(LATEST)/bin/python -m pip install --quiet --disable-pip-version-check --upgrade pylance lancedb
	$(LATEST)/bin/python -m pip list --disable-pip-version-check | grep -E '^(pylance|lancedb) '
	LANCEBEAM_TEST_VENV=$(CURDIR)/$(LATEST) go test -count=1 ./...
	$(LATEST)/bin/python -m pytest -q

test-runners: needs-java needs-mvn needs-network build venv
	deploy/jobserver/fetch.sh flink
	deploy/jobserver/fetch.sh spark
	go build -o .tools/beam/boot github.com/apache/beam/sdks/v2/go/container
	scripts/private-network.sh $(VENV)/bin/python -m pytest -q integration/runners $(PYTEST)

check-api: needs-python build
	go run ./internal/tools/apicheck

record-api: needs-python build
	go run ./internal/tools/apicheck -record
	LANCEBEAM_RECORD=1 go test -count=1 ./internal/cli/buildindex

dist: needs-go needs-tar venv
	GOFLAGS="$$(go env GOFLAGS) $(TRIMPATH)" PYTHON=$(VENV)/bin/python scripts/dist.sh $(DIST) $(PLATFORMS)

test-install: needs-go needs-git needs-tar venv
	PYTHON=$(VENV)/bin/python scripts/dist.sh .data/dist "$$(go env GOOS)/$$(go env GOARCH)"
	LANCEBEAM_DIST=.data/dist $(VENV)/bin/python -m pytest -q integration/release --ignore integration/release/test_platforms.py $(PYTEST)

test-arm64-kernels: ARM64_TESTS := $(KERNELS)
test-arm64 test-arm64-kernels: needs-go needs-qemu venv
	GOOS=linux GOARCH=arm64 go test -exec qemu-aarch64-static $(ARM64_TESTS)

release-check: needs-git needs-qemu check-api dist test-arm64
	LANCEBEAM_DIST=$(DIST) $(VENV)/bin/python -m pytest -q integration/release

soak: build venv dictionaries
	scripts/soak.sh

venv: $(VENV)/installed

$(VENV)/installed: integration/requirements.txt integration/older-lance.txt | needs-python
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	rm -rf $(VENV)/releases
	set -e; for release in $$(cat integration/older-lance.txt); do \
		$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps \
			--target $(VENV)/releases/$${release%%.*} pylance==$$release; \
	done
	touch $@

dictionaries: $(DICTIONARIES)/installed

$(DICTIONARIES)/installed: scripts/dictionaries.py | needs-python
	@scripts/need.sh apt
	$(PYTHON) $< $(DICTIONARIES)
	touch $@

vet: needs-go
	go vet ./...

lint: needs-git vet venv $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy $$(git ls-files '*.py' | grep -vE '^integration/|/testdata/')

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

# Spares the minutes that the rule above compiles for.
prebuilt-linter:
	test -x $(GOLANGCI_LINT) || micromamba create --yes --quiet --prefix $(CURDIR)/$(LINTER_HOME) \
		--channel conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION)

bench: build venv
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r bench/requirements.txt
	$(VENV)/bin/python -m bench $(BENCH)

# Builds, pushes and registers a Dataflow Flex Template for each command that runs a pipeline.
templates: needs-go
	@test -n "$(IMAGES)" -a -n "$(TEMPLATES)" || \
		{ echo "Usage: make templates IMAGES=<image repository> TEMPLATES=gs://<bucket>/<folder>"; exit 2; }
	GOOS=linux GOARCH=amd64 go build -o dist/templates/ ./cmd/lancebeam
	set -e; for command in compact load $(LINKS); do \
		docker build --platform linux/amd64 --build-arg COMMAND=$$command --tag "$(IMAGES)/$$command" \
			--file deploy/dataflow/Dockerfile dist/templates; \
		docker push "$(IMAGES)/$$command"; \
		gcloud dataflow flex-template build "$(TEMPLATES)/$$command.json" --image "$(IMAGES)/$$command" \
			--sdk-language GO --metadata-file deploy/dataflow/$$command.json; \
	done

generate: needs-go needs-protoc venv
	internal/lance/pb/generate.sh
	$(VENV)/bin/python internal/lance/chars/generate.py
	go test ./internal/query/filter -run TestDocsListTheFunctions -update

clean:
	rm -rf bin dist .data

needs-%:
	@scripts/need.sh $*
