KUBERNETES_VERSION ?= 1.34.3
CLUSTER_TOOLS := $(CURDIR)/bin/cluster-$(KUBERNETES_VERSION)
TOOLS := $(CURDIR)/bin/tools/bin
CLIENTS := $(CURDIR)/bin/clients
CONTROLLER_GEN := $(CURDIR)/bin/controller-gen
# Tests, the demo and the benchmark find their programs here.
WITH_TOOLS := PATH="$(CLUSTER_TOOLS)/bin:$(TOOLS):$(CLIENTS)/bin:$$PATH"
NODE := $(CURDIR)/bin/node
NODE_VERSION := 22.22.2
NPM_PACKAGES := $(CURDIR)/bin/npm
APPS := $(CURDIR)/bin/apps
WITH_NODE := PATH="$(CLUSTER_TOOLS)/bin:$(NODE)/bin:$$PATH" NODE_PATH="$(NPM_PACKAGES)/node_modules" APPS="$(APPS)"

# conda-forge has no etcd for Arm, and no Kubernetes for Intel Macs or Arm Linux. CONDA_HAS= builds both on any machine.
MACHINE := $(shell uname -sm | tr ' ' -)
CONDA_HAS_Linux-x86_64 := kubernetes etcd
CONDA_HAS_Darwin-x86_64 := etcd
CONDA_HAS_Darwin-arm64 := kubernetes
CONDA_HAS := $(CONDA_HAS_$(MACHINE))

ifeq ($(filter kubernetes,$(CONDA_HAS)),)
CLUSTER_BUILDS += kube-apiserver kube-controller-manager kubectl
else
CLUSTER_PACKAGES += kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION)
endif
ifeq ($(filter etcd,$(CONDA_HAS)),)
CLUSTER_BUILDS += etcd
else
CLUSTER_PACKAGES += etcd=3.4.16
endif

.PHONY: cluster-tools tools clients node browser-tools apps lint-workflows

cluster-tools:
	@hack/tools.sh $(CLUSTER_TOOLS) $(CLUSTER_PACKAGES) traefik=3.7.1
	@hack/build-tools.sh $(CLUSTER_TOOLS) $(KUBERNETES_VERSION) $(CLUSTER_BUILDS)

tools:
	@hack/tools.sh $(CURDIR)/bin/tools golangci-lint=2.12.2 kustomize=5.8.1 kubernetes-helm=4.2.0

# conda-forge has these only there. Elsewhere the tests use the machine's own rsync. They need nss_wrapper only when they run as root.
MORE_CLIENTS_Linux-x86_64 := rsync=3.4.4 nss_wrapper=1.1.16

clients:
	@hack/tools.sh $(CLIENTS) openssh=10.5p1 valkey-server=9.1.0 curl=8.23.0 $(MORE_CLIENTS_$(MACHINE))

node:
	@hack/tools.sh $(NODE) nodejs=$(NODE_VERSION)

browser-tools: $(NPM_PACKAGES)/node_modules/.package-lock.json

$(NPM_PACKAGES)/node_modules/.package-lock.json: test/browser/package.json test/browser/package-lock.json | node
	mkdir -p $(NPM_PACKAGES)
	cp $^ $(NPM_PACKAGES)
	$(WITH_NODE) npm ci --prefix $(NPM_PACKAGES) --include=dev --ignore-scripts --no-audit --no-fund --no-update-notifier

apps:
	@hack/tools.sh $(APPS) code-server=4.114.0 nodejs=$(NODE_VERSION) jupyterlab=4.6.4 jupyter_server=2.21.1 ipykernel=7.4.0 python=3.13.16

$(CONTROLLER_GEN):
	GOBIN=$(CURDIR)/bin go install sigs.k8s.io/controller-tools/cmd/controller-gen@v0.22.0

lint: lint-workflows

lint-workflows:
	@hack/tools.sh $(CURDIR)/bin/actionlint actionlint=1.7.12
	bin/actionlint/bin/actionlint
