version: "2"
run:
  build-tags: [browser, upgrade]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    # Imports run one way: main, controllers, render, platform, solver, then config, naming and apis.
    depguard:
      rules:
        pure:
          files: ["**/pkg/**", "**/internal/model/render/**", "**/internal/model/platform/**", "**/internal/model/naming/**", "**/apis/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: only controllers talk to the API server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: only controllers talk to the API server}
            - {pkg: github.com/workspace-routing/workspace-routing/controllers, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/kube, desc: imports run one way}
        below-render:
          files: ["**/pkg/**", "**/internal/model/platform/**", "**/internal/model/naming/**", "**/apis/**", "!**/solvertest/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/render, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/platform, desc: imports run one way}
        below-solver:
          files: ["**/pkg/config/**", "**/internal/model/naming/**", "**/apis/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/pkg/solver, desc: imports run one way}
        sidecar:
          files: ["**/internal/access/**", "!**/internal/access/login/**", "**/internal/model/naming/**", "**/cmd/proxy/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: the sidecar runs in every workspace and has to stay small}
            - {pkg: sigs.k8s.io, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/apis, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/pkg, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/kube, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/access/login, desc: it brings Kubernetes along}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/workspace-routing/workspace-routing]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
