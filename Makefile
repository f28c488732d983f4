# `make help` lists the targets. Building needs only Go; tools are pinned in tools/go.mod.

GO    ?= go
TOOLS := bin/tools

.DEFAULT_GOAL := build
.PHONY: help build demo test bench fuzz tools generate lint check-generated check-breaking dist check-install

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

build: ## Build the programs into bin/
	$(GO) build -o bin/ ./cmd/...

demo: ## Run a core with a simulated cluster, and print its web address
	$(GO) build -o bin/ ./cmd/allot
	bin/allot demo

# Tests build and run the programs, which Go's test cache cannot see. Vetting is left to
# `make lint`, since a further pass would analyse all of Kubernetes' client again.
test: ## Run every test, with the race detector and a real Kubernetes control plane
	test/packages.sh
	$(GO) test -race -count 1 -vet off -timeout 20m ./...

bench: ## Run the benchmarks, one package at a time (BENCH=regexp picks some)
	$(GO) test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchmem -timeout 60m ./...

fuzz: ## Run each fuzz target for FUZZTIME (30s)
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | while IFS=': ' read -r file _ target; do \
		$(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),30s) $$(dirname $$file) || exit; \
	done

GENERATORS := $(addprefix $(TOOLS)/,buf protoc-gen-go protoc-gen-go-grpc protoc-gen-grpc-gateway)

tools: $(GENERATORS) $(TOOLS)/golangci-lint ## Build the generators and linters that bin/tools lacks

# A tool is built only when it is missing: after changing a pin, remove bin/tools.
$(TOOLS)/%:
	$(GO) build -C tools -ldflags '-s -w' -o $(abspath $@) $$($(GO) list -C tools tool | grep '/$*$$')

generate: $(GENERATORS) ## Generate Go from proto/
	$(TOOLS)/buf generate

# With -race the linters read the packages that `make test` compiles, and nothing is compiled twice.
lint: $(TOOLS)/buf $(TOOLS)/golangci-lint ## Lint the protos and the Go code
	$(TOOLS)/buf lint
	$(GO) vet -race ./...
	GOFLAGS="$$GOFLAGS -race" $(TOOLS)/golangci-lint run

check-generated: $(GENERATORS) ## Fail if `make generate` would change anything
	rm -rf bin/_generated
	$(TOOLS)/buf generate --output bin/_generated
	cd bin/_generated && find . -type f | xargs -I FILE diff -u ../../FILE FILE

BASE ?= main

check-breaking: $(TOOLS)/buf ## Fail if proto/ would break programs built at the commit BASE (main)
	git archive --output bin/base.tar $(BASE) buf.yaml proto
	$(TOOLS)/buf breaking --against bin/base.tar

VERSION    ?= $(shell git describe --tags --always --dirty)
PLATFORMS  ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST       ?= dist
DIST_BUILD ?= CGO_ENABLED=0 $(GO) build -trimpath

dist: ## Build an archive of the programs for each of PLATFORMS, with checksums, into dist/
	mkdir -p $(DIST)
	for platform in $(PLATFORMS); do \
		name=allot-$(VERSION)-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(DIST_BUILD) -o $(DIST)/$$name/ \
			-ldflags '-s -w -X $(shell $(GO) list ./internal/version).release=$(VERSION)' ./cmd/... && \
		cp -R $(wildcard README.md LICENSE*) docs proto $(DIST)/$$name/ && \
		tar -cf - deploy/helm deploy/monitoring/alerts.yaml deploy/monitoring/dashboard.json examples/perf examples/workloads | tar -C $(DIST)/$$name -xf - && \
		tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name && rm -r $(DIST)/$$name || exit; \
	done
	cd $(DIST) && shasum -a 256 allot-$(VERSION)-*.tar.gz > allot-$(VERSION).sha256

check-install: ## Install from an archive and with `go install`, outside the checkout, and run the result
	test/install.sh
