# `make help` lists the targets. Only Go is needed; the tools are pinned in tools/go.mod.

GO    ?= go
TOOLS := bin/tools

.DEFAULT_GOAL := build
.PHONY: help build demo test bench tools generate lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

build: ## Build the programs into bin/
	$(GO) build -o bin/ ./cmd/...

demo: ## Run a core with a simulated cluster, and print its web address
	$(GO) build -o bin/ ./cmd/allot
	bin/allot demo

test: ## Run every test, with the race detector and a real Kubernetes control plane
	$(GO) test -race -timeout 12m ./...

bench: ## Run the benchmarks, one package at a time (BENCH=regexp picks some)
	$(GO) test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchmem -timeout 60m ./...

GENERATORS := $(addprefix $(TOOLS)/,buf protoc-gen-go protoc-gen-go-grpc protoc-gen-grpc-gateway)

tools: $(GENERATORS) $(TOOLS)/golangci-lint ## Build the generators and linters that bin/tools lacks

# A tool is built only when it is missing: after changing a pin, remove bin/tools.
$(TOOLS)/%:
	$(GO) build -C tools -o $(abspath $@) $$($(GO) list -C tools tool | grep '/$*$$')

generate: $(GENERATORS) ## Generate Go from proto/
	$(TOOLS)/buf generate

lint: $(TOOLS)/buf $(TOOLS)/golangci-lint ## Lint the protos and the Go code
	$(TOOLS)/buf lint
	$(TOOLS)/golangci-lint run
