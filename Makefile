# Every target needs only Go and make. Tools are built from tools/go.mod when first needed.

GO ?= go
TOOLS := bin/tools
# How long each fuzz test runs.
FUZZTIME ?= 30s

.PHONY: build bin/heddle bin/heddle-rm bin/nm-sim demo test race lint generate check-generated bench soak fuzz clean

build: bin/heddle bin/heddle-rm bin/nm-sim

# A program named rm would shadow the system's, so cmd/rm is built as heddle-rm.
bin/heddle: PACKAGE = ./cmd/heddle
bin/heddle-rm: PACKAGE = ./cmd/rm
bin/nm-sim: PACKAGE = ./cmd/nm-sim
bin/heddle bin/heddle-rm bin/nm-sim:
	CGO_ENABLED=0 $(GO) build -o $@ $(PACKAGE)

demo: bin/heddle
	@bin/heddle demo

test: $(TOOLS)/etcd
	$(GO) test ./...

# The race detector needs a C compiler.
race: $(TOOLS)/etcd
	CGO_ENABLED=1 $(GO) test -race -timeout 20m ./...

lint: $(TOOLS)/golangci-lint $(TOOLS)/buf
	$(GO) vet ./...
	$(TOOLS)/golangci-lint run ./...
	$(TOOLS)/buf lint

GENERATORS := $(TOOLS)/buf $(TOOLS)/protoc-gen-go $(TOOLS)/protoc-gen-go-grpc

generate: $(GENERATORS)
	$(TOOLS)/buf generate

# Generates into a scratch folder and compares, so it changes nothing and needs no git.
check-generated: $(GENERATORS)
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	mkdir "$$scratch/internal" && cp -R proto "$$scratch" && cp -R internal/proto "$$scratch/internal" && \
	find "$$scratch" -name '*.pb.go' -delete && \
	$(TOOLS)/buf generate --output "$$scratch" && \
	{ diff -ru proto "$$scratch/proto" && diff -ru internal/proto "$$scratch/internal/proto" || { echo "Generated code is not current: run 'make generate'." >&2; exit 1; }; }
	$(GO) mod tidy -diff
	$(GO) -C tools mod tidy -diff

# Two commands, so that neither package takes the machine from the other.
bench: $(TOOLS)/etcd
	$(GO) test ./bench -run '^$$' -bench .
	$(GO) test ./bench/service -run '^$$' -bench . -benchtime 1x -timeout 0

soak:
	$(GO) test ./scheduler -run TestSimulation -seeds 10000 -timeout 0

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
	rm -rf bin

$(TOOLS)/buf: PACKAGE = github.com/bufbuild/buf/cmd/buf
$(TOOLS)/etcd: PACKAGE = go.etcd.io/etcd/server/v3
$(TOOLS)/golangci-lint: PACKAGE = github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(TOOLS)/protoc-gen-go: PACKAGE = google.golang.org/protobuf/cmd/protoc-gen-go
$(TOOLS)/protoc-gen-go-grpc: PACKAGE = google.golang.org/grpc/cmd/protoc-gen-go-grpc
$(TOOLS)/%: tools/go.mod tools/go.sum
	CGO_ENABLED=0 $(GO) -C tools build -o ../$@ $(PACKAGE)
	@touch $@
