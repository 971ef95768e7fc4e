KUBERNETES_VERSION ?= 1.34.3
CLUSTER_TOOLS := $(CURDIR)/bin/cluster-$(KUBERNETES_VERSION)
TOOLS := $(CURDIR)/bin/tools/bin
CONTROLLER_GEN := $(CURDIR)/bin/controller-gen
# Tests, the demo and the benchmark find their programs here.
WITH_TOOLS := PATH="$(CLUSTER_TOOLS)/bin:$(TOOLS):$$PATH"

.PHONY: cluster-tools tools

cluster-tools:
	@hack/tools.sh $(CLUSTER_TOOLS) kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) etcd=3.4.16 traefik=3.7.1

tools:
	@hack/tools.sh $(CURDIR)/bin/tools golangci-lint=2.12.2 kustomize=5.8.1 kubernetes-helm=4.2.0

$(CONTROLLER_GEN):
	GOBIN=$(CURDIR)/bin go install sigs.k8s.io/controller-tools/cmd/controller-gen@v0.22.0
