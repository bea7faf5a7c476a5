# Every target but race and test-yarn needs only Go and make. Tools are built from tools/go.mod when first needed.

GO ?= go
TOOLS := bin/tools
# How long each fuzz test runs.
FUZZTIME ?= 30s
# What 'make test' tests.
PACKAGES ?= ./...
# What 'make test-yarn' tests.
YARN_TESTS ?= ^TestYarn
# What 'make dist' builds.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --match 'v*' --always --dirty 2>/dev/null || echo devel)

# Test what is shipped. One setting also lets every target share what has been compiled.
export CGO_ENABLED := 0

.PHONY: build bin/heddle bin/heddle-rm bin/nm-sim demo test test-yarn race lint generate check-generated breaking proto-images \
	dist bench soak fuzz clean

build: bin/heddle bin/heddle-rm bin/nm-sim

# A program named rm would shadow the system's, so cmd/rm is built as heddle-rm.
bin/heddle: PACKAGE = ./cmd/heddle
bin/heddle-rm: PACKAGE = ./cmd/rm
bin/nm-sim: PACKAGE = ./cmd/nm-sim
bin/heddle bin/heddle-rm bin/nm-sim:
	$(GO) build -o $@ $(PACKAGE)

demo: bin/heddle
	@bin/heddle demo

test: $(TOOLS)/etcd
	$(GO) test $(PACKAGES)

# This needs Linux, a JDK of 17 or later, Python 3 and micromamba.
test-yarn: bin/spark-4.1.2 bin/spark-3.5.5 bin/flink-1.20.1 $(TOOLS)/etcd
	HEDDLE_SPARK_HOMES=$(CURDIR)/bin/spark-4.1.2/pyspark:$(CURDIR)/bin/spark-3.5.5/pyspark HEDDLE_FLINK_HOME=$(CURDIR)/bin/flink-1.20.1/pyflink \
		$(GO) test ./internal/testing/e2e -timeout 40m -v -run '$(YARN_TESTS)'

bin/spark-%:
	micromamba create --yes --quiet --no-deps --channel conda-forge --prefix $(CURDIR)/$@ pyspark=$*
bin/flink-%:
	micromamba create --yes --quiet --no-deps --channel conda-forge --prefix $(CURDIR)/$@ apache-flink-libraries=$*

# The race detector would only slow these down. They run on one goroutine, but for internal/testing/e2e,
# whose work is done by programs that are built without it.
UNRACED := ./bench ./internal/testing/guest ./config ./resource ./scheduler/... \
	$(addprefix ./internal/,testing/e2e testing/manual queuefile/effective queuefile/hadoop format/... ordered cli/report sim/trace)

# This needs a C compiler.
race: $(TOOLS)/etcd
	CGO_ENABLED=1 $(GO) test -race -timeout 20m $(filter-out $(shell $(GO) list $(UNRACED)),$(shell $(GO) list ./...))

lint: $(TOOLS)/golangci-lint $(TOOLS)/buf
	$(GO) vet ./...
	$(TOOLS)/golangci-lint run ./...
	$(TOOLS)/buf lint

GENERATORS := $(TOOLS)/buf $(TOOLS)/protoc-gen-go $(TOOLS)/protoc-gen-go-grpc

generate: $(GENERATORS)
	$(TOOLS)/buf generate
	$(GO) test ./internal/cli -run TestTheCommandReferenceIsCurrent -update

# Generates into a scratch folder and compares, so it changes nothing and needs no git.
check-generated: $(GENERATORS)
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	mkdir "$$scratch/internal" && cp -R proto "$$scratch" && cp -R internal/proto "$$scratch/internal" && \
	find "$$scratch" \( -name '*.pb.go' -o -name '*.pb.gw.go' -o -name '*.swagger.json' \) -delete && \
	$(TOOLS)/buf generate --output "$$scratch" && \
	{ diff -ru proto "$$scratch/proto" && diff -ru internal/proto "$$scratch/internal/proto" || { echo "Generated code is not current: run 'make generate'." >&2; exit 1; }; }
	$(GO) mod tidy -diff
	$(GO) -C tools mod tidy -diff

# Each image is what has been released: of the API, and of the records in the store.
breaking: $(TOOLS)/buf
	$(TOOLS)/buf breaking proto --against proto/released.binpb
	$(TOOLS)/buf breaking internal/proto --against internal/proto/released.binpb

# Run this for each release, so that what it adds is protected too.
proto-images: breaking
	$(TOOLS)/buf build proto --exclude-source-info -o proto/released.binpb
	$(TOOLS)/buf build internal/proto --exclude-source-info -o internal/proto/released.binpb

dist:
	@GO='$(GO)' tools/dist '$(VERSION)' $(PLATFORMS)

# Two commands, so that neither package takes the machine from the other.
bench: $(TOOLS)/etcd
	$(GO) test ./bench -run '^$$' -bench .
	$(GO) test ./bench/service -run '^$$' -bench . -benchtime 1x -timeout 0

soak:
	$(GO) test ./scheduler -run 'TestSimulation|TestWorkWithinItsShare|TestAStartThatIsGiven|TestAnEndlessStream' -seeds 10000 -timeout 0

# Go fuzzes one test at a time, so find them all and take them in turn.
fuzz:
	@set -e; for package in $$($(GO) list ./...); do \
		listed=$$($(GO) test -list '^Fuzz' $$package); \
		for name in $$(echo "$$listed" | grep '^Fuzz'); do \
			echo "$$package $$name"; \
			$(GO) test $$package -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME); \
		done; \
	done

clean:
	rm -rf bin dist

$(TOOLS)/buf: PACKAGE = github.com/bufbuild/buf/cmd/buf
$(TOOLS)/etcd: PACKAGE = go.etcd.io/etcd/server/v3
$(TOOLS)/golangci-lint: PACKAGE = github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(TOOLS)/protoc-gen-go: PACKAGE = google.golang.org/protobuf/cmd/protoc-gen-go
$(TOOLS)/protoc-gen-go-grpc: PACKAGE = google.golang.org/grpc/cmd/protoc-gen-go-grpc
$(TOOLS)/%: tools/go.mod tools/go.sum
	$(GO) -C tools build -o ../$@ $(PACKAGE)
	@touch $@
