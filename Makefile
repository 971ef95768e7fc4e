SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# One set of flags for every build, so that they all share Go's cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath

include hack/tools.mk

APIDIFF := $(CURDIR)/bin/apidiff
ALL_TAGS := apps,browser,upgrade

.PHONY: help build compile compile-race demo test test-scope test-unit test-race test-upgrade test-browser test-apps chaos bench lint generate check-generated

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/workspace-routing
	go build -o bin/workspace-routing .

demo: build cluster-tools ## Run a local cluster, router and sample workspace [LOGIN=1] [ONCE=1] [PLATFORM=gateway]
	go build -o bin/ ./hack/demo ./cmd/proxy
	@$(WITH_TOOLS) exec bin/demo -controller bin/workspace-routing -proxy bin/proxy -platform '$(or $(PLATFORM),ingress)' $(if $(LOGIN),-login) $(if $(ONCE),-once)

# The tests in test and deploy need a cluster or a tool, and those in hack/image build the whole program.
UNIT_PACKAGES = $(filter-out %/test %/deploy %/hack/image,$(shell go list -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...))
# It runs the program on many large files, so only make test has it.
SLOW_TESTS := TestMemoryIsBoundedForAnyFile

# Go starts packages in the order given, so the slowest come first. Tests mostly wait, so more of them run than there are cores.
test: cluster-tools tools clients ## Run the tests [KUBERNETES_VERSION=1.29.4] [PACKAGES=./test] [TESTFLAGS='-run Name']
	$(WITH_TOOLS) go test -vet=off -count=1 -parallel 6 -timeout 40m $(or $(PACKAGES),./test ./deploy ./...) $(TESTFLAGS)

# These cover each class, and each use of Secrets.
SCOPE_TESTS := Classes|ClusterTLS|DriftIsRepaired|NoWayAround|AccessReview|OIDCLetsIn|ReachEveryPod|PortsOnDemand|DevWorkspaceLifecycle|ARestoredRouting|MissingTLSSecret|FollowsAndDrives

test-scope: cluster-tools tools clients ## Run each class's tests with the rights that the chart renders for rbac.scope=namespaces [TESTFLAGS='-run Name']
	$(WITH_TOOLS) go test -vet=off -count=1 -parallel 6 -timeout 40m ./test -run '$(SCOPE_TESTS)' -scope namespaces $(TESTFLAGS)

test-unit: ## Run the tests that need no cluster and no tool [TESTFLAGS='-run Name']
	@go test $(UNIT_PACKAGES) -skip '$(SLOW_TESTS)' $(TESTFLAGS)

# The test binary is also the controller, the login service and the sidecar. These tests keep them busiest.
RACE_TESTS := Chaos|Moving|MakeBeforeBreak|ConfigIsReloaded|Standby|DevWorkspace|OIDC|SigningKeys|WhatIsNew|SigningOut|OnlyIdle

# The race detector's reports need no debug information, which takes time to compile. Each test binary
# sleeps for a second before it exits, so more packages run at once than there are cores.
RACE := -race -gcflags=all=-dwarf=false

test-race: cluster-tools ## Run the unit tests, the controller and the sidecar under the race detector; needs a C compiler [TESTFLAGS='-run Name']
	CGO_ENABLED=1 go test $(RACE) -vet=off -count=1 -p 4 -parallel 4 -timeout 20m -skip '$(SLOW_TESTS)' $(UNIT_PACKAGES) $(TESTFLAGS)
	CGO_ENABLED=1 $(WITH_TOOLS) go test $(RACE) -vet=off -count=1 -parallel 4 -timeout 20m -run '$(RACE_TESTS)' ./test $(TESTFLAGS)

# These two fill Go's cache for .ci/run. They link nothing and run nothing.
compile:
	go list -export -deps -test -tags $(ALL_TAGS) ./... >/dev/null

compile-race:
	CGO_ENABLED=1 go list $(RACE) -export -deps -test $(UNIT_PACKAGES) ./test >/dev/null

test-upgrade: cluster-tools tools $(APIDIFF) ## Install this code over the release, and check what was promised to its users [TESTFLAGS='-run Name']
	hack/upgrade-build.sh
	$(WITH_TOOLS) go test -vet=off -count=1 -parallel 4 -timeout 20m -tags upgrade -run '^TestUpgrade' ./test $(TESTFLAGS)

$(APIDIFF):
	GOBIN=$(CURDIR)/bin go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261009195045-ca0d7ba23607

# Both have both tags, so that ./test is compiled once.
BROWSER_TEST = $(WITH_NODE) go test -vet=off -count=1 -timeout 30m -tags apps,browser ./test

test-browser: cluster-tools browser-tools ## Log in and sign out in headless Chromium and Firefox; needs certutil [CHROMIUM=chromium] [FIREFOX=firefox-esr] [SCREENSHOTS=/folder] [TESTFLAGS='-v -scenarios Back']
	$(BROWSER_TEST) -run '^TestBrowser' $(TESTFLAGS)

test-apps: cluster-tools browser-tools apps ## Work in code-server, JupyterLab and Vite behind the login, in Chromium [TESTFLAGS='-v -scenarios Vite']
	$(BROWSER_TEST) -run '^TestApps$$' $(TESTFLAGS)

chaos: cluster-tools ## Run the chaos test for longer [SEED=1] [STEPS=3000]
	$(WITH_TOOLS) go test -count=1 -timeout 0 -run Chaos -v ./test -chaos.seed $(or $(SEED),$$RANDOM) -chaos.steps $(or $(STEPS),3000)

bench: cluster-tools browser-tools ## Measure speed, requests and memory; the part wake needs Chromium and certutil [BENCHFLAGS='-only rush -runs 1']
	@hack/tools.sh $(CURDIR)/bin/peer oauth2-proxy=7.15.1
	go build -ldflags '-s -w' -o bin/ . ./cmd/proxy ./hack/bench
	$(WITH_NODE) bin/bench -controller bin/workspace-routing -proxy bin/proxy -peer bin/peer/bin/oauth2-proxy $(BENCHFLAGS)

# The linter's cache holds file names, so it cannot be shared with another checkout.
lint: tools ## Run go vet and golangci-lint
	go vet -tags $(ALL_TAGS) ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache $(TOOLS)/golangci-lint run

generate: $(CONTROLLER_GEN) tools ## Regenerate code, install files and reference pages
	$(CONTROLLER_GEN) object crd paths=./apis/... output:crd:dir=config/crd
	$(CONTROLLER_GEN) object paths=./internal/model/dwr paths=./internal/model/workloadapi
	cp config/crd/workspacerouting.io_workspaceroutings.yaml internal/cli/manifest/crd.yaml
	go run ./hack/reference
	$(WITH_TOOLS) hack/generate-deploy.sh

check-generated: generate ## Fail if generating changes anything
	go mod tidy -diff
	@changed=$$(git status --porcelain); [ -z "$$changed" ] || { echo "Run make generate and commit:"; echo "$$changed"; exit 1; }

include hack/deploy.mk
