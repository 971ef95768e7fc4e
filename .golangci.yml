version: "2"
run:
  build-tags: [apps, browser, upgrade]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    # Imports run one way between the folders, as docs/architecture.md shows. Each rule denies the whole module, and then
    # allows the folders below its own. Go itself forbids a cycle between the packages within one layer.
    depguard:
      rules:
        leaves:
          files: ["${base-path}/apis/**", "${base-path}/internal/{access,attribute,naming,policy,router}/**", "!$test"]
          list-mode: lax
          deny: &ours
            - {pkg: github.com/workspace-routing/workspace-routing, desc: imports run one way; see docs/architecture.md}
          allow:
            - &apis github.com/workspace-routing/workspace-routing/apis
            - &access github.com/workspace-routing/workspace-routing/internal/access
            - &attribute github.com/workspace-routing/workspace-routing/internal/attribute
            - &naming github.com/workspace-routing/workspace-routing/internal/naming
            - &policy github.com/workspace-routing/workspace-routing/internal/policy
            - &router github.com/workspace-routing/workspace-routing/internal/router
        pkg:
          files: ["${base-path}/pkg/**", "!${base-path}/pkg/solver/solvertest/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, &pkg github.com/workspace-routing/workspace-routing/pkg]
        # solvertest is a tool for the tests of custom classes, and renders their plans as the controller does.
        model:
          files: ["${base-path}/internal/model/**", "${base-path}/pkg/solver/solvertest/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, *pkg, &model github.com/workspace-routing/workspace-routing/internal/model]
        kube:
          files: ["${base-path}/internal/kube/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, *pkg, *model, &kube github.com/workspace-routing/workspace-routing/internal/kube]
        sidecar:
          files: ["${base-path}/internal/{sidecar,tunnel,web}/**", "${base-path}/cmd/proxy/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - *access
            - *naming
            - &tunnel github.com/workspace-routing/workspace-routing/internal/tunnel
            - &web github.com/workspace-routing/workspace-routing/internal/web
            - github.com/workspace-routing/workspace-routing/internal/sidecar
        controllers:
          files: ["${base-path}/controllers/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, *pkg, *model, *kube, &controllers github.com/workspace-routing/workspace-routing/controllers]
        login:
          files: ["${base-path}/internal/login/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, *web, *pkg, *model, *kube, &login github.com/workspace-routing/workspace-routing/internal/login]
        injector:
          files: ["${base-path}/internal/injector/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, *web, *pkg, *model, *kube, &injector github.com/workspace-routing/workspace-routing/internal/injector]
        # The command line also starts the three servers.
        cli:
          files: ["${base-path}/internal/cli/**", "${base-path}/app/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow: [*apis, *access, *attribute, *naming, *policy, *router, *tunnel, *web, *pkg, *model, *kube, *controllers, *login, *injector, github.com/workspace-routing/workspace-routing/internal/cli]
        no-test-helpers:
          files: ["${base-path}/{app,cmd,controllers,internal,pkg}/**", "!$test"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/modeltest, desc: it is for tests}
        no-client:
          files: ["${base-path}/{apis,pkg}/**", "${base-path}/internal/{attribute,model,policy,router}/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: decisions make no requests}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions make no requests}
        no-kubernetes:
          files: ["${base-path}/internal/{access,naming,sidecar,tunnel,web}/**", "${base-path}/internal/cli/client/**", "${base-path}/cmd/proxy/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: the sidecar runs in every workspace and has to stay small}
            - {pkg: sigs.k8s.io, desc: it imports Kubernetes}
            - {pkg: github.com/workspace-routing/workspace-routing/apis, desc: it imports Kubernetes}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/attribute, desc: it imports Kubernetes}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/policy, desc: it imports Kubernetes}
  exclusions:
    presets: [std-error-handling]
    rules:
      # This is no nolint comment, since a partly cached run can miss the deprecation and then reports the comment as unused.
      - {path: internal/localcluster/outage.go, linters: [staticcheck], text: "SA1019: .*Args"}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/workspace-routing/workspace-routing]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
