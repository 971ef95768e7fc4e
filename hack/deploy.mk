VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Users' values reach the recipes through the environment, unexpanded, so they stay text.
override IMG := $(value IMG)
override ARCH := $(value ARCH)
override NAMESPACE := $(value NAMESPACE)
override ROUTING_SUFFIX := $(value ROUTING_SUFFIX)
override DEFAULT_ROUTING := $(value DEFAULT_ROUTING)
override INJECTOR := $(value INJECTOR)
override LOGIN_PROVIDER := $(value LOGIN_PROVIDER)
override SLEEP := $(value SLEEP)
override RBAC_SCOPE := $(value RBAC_SCOPE)
override RBAC_NAMESPACES := $(value RBAC_NAMESPACES)
export IMG ARCH NAMESPACE ROUTING_SUFFIX DEFAULT_ROUTING INJECTOR LOGIN_PROVIDER SLEEP RBAC_SCOPE RBAC_NAMESPACES

.PHONY: image push release deploy undeploy delete-crd

image push release: export VERSION := $(VERSION)
release: export TARGETS := $(TARGETS)

image: ## Write the image to dist/image.tar, without Docker [IMG=workspace-routing:dev] [ARCH=arm64]
	go run ./hack/image -image "$${IMG:-workspace-routing:dev}" -arch "$$ARCH" -version "$$VERSION"

push: ## Write the image and upload it: IMG=registry.example.com/name:tag [ARCH=arm64]
	go run ./hack/image -image "$${IMG:-workspace-routing:dev}" -arch "$$ARCH" -version "$$VERSION" -push

release: tools ## Write the command line, images, chart and checksums to dist/ [VERSION=v1.2.3] [IMG=...] [TARGETS=linux/amd64]
	@$(WITH_TOOLS) hack/release.sh

deploy: ## Install into kubectl's current context: ROUTING_SUFFIX=... [IMG=...] [DEFAULT_ROUTING=...] [NAMESPACE=...] [INJECTOR=1] [LOGIN_PROVIDER=openshift] [SLEEP=1] [RBAC_SCOPE=namespaces] [RBAC_NAMESPACES='a b']
	@hack/deploy.sh deploy

undeploy: ## Remove what make deploy has installed; routings, blocks, the ConfigMap and the namespace stay
	@hack/deploy.sh undeploy

delete-crd: ## Remove the CRDs, and with them every routing, share and block
	@hack/deploy.sh delete-crd
