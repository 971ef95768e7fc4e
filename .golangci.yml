version: "2"
run:
  build-tags: [apps, browser, upgrade]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    # Imports run one way, as docs/architecture.md shows.
    depguard:
      rules:
        pure:
          files: ["**/internal/model/**", "**/pkg/**", "**/apis/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: decisions make no requests}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions make no requests}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/kube, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/access/, desc: imports run one way}
        below-cli:
          files: ["**/controllers/**", "**/internal/injector/**", "**/internal/access/**", "**/internal/kube/**", "**/internal/model/**", "**/pkg/**", "**/apis/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/cli, desc: imports run one way}
        below-controllers:
          files: ["**/internal/access/**", "**/internal/kube/**", "**/internal/model/**", "**/pkg/**", "**/apis/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/controllers, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/injector, desc: imports run one way}
        below-status:
          files: ["**/internal/model/lifecycle/**", "**/internal/model/render/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/status, desc: imports run one way}
        below-lifecycle:
          files: ["**/internal/model/render/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/lifecycle, desc: imports run one way}
        below-render:
          files: ["**/internal/model/share/**", "**/internal/model/child/**", "**/internal/model/platform/**", "**/internal/model/kinds/**", "**/internal/model/dwr/**", "**/internal/naming/**", "**/pkg/**", "**/apis/**", "!**/solvertest/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/status, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/lifecycle, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/render, desc: imports run one way}
        below-kinds:
          files: ["**/internal/naming/**", "**/pkg/**", "**/apis/**", "!**/solvertest/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/child, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/platform, desc: imports run one way}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/kinds, desc: imports run one way}
        below-solver:
          files: ["**/internal/naming/**", "**/internal/router/**", "**/pkg/config/**", "**/apis/**"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/pkg/solver, desc: imports run one way}
        shipped:
          files: ["**/app/**", "**/cmd/**", "**/controllers/**", "**/internal/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/workspace-routing/workspace-routing/internal/localcluster, desc: it is for tests}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/model/modeltest, desc: it is for tests}
        sidecar:
          files: ["**/internal/access/**", "!**/internal/login/**", "**/internal/naming/**", "**/cmd/proxy/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: the sidecar runs in every workspace and has to stay small}
            - {pkg: sigs.k8s.io, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/apis, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/pkg, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/kube, desc: it brings Kubernetes along}
            - {pkg: github.com/workspace-routing/workspace-routing/internal/login, desc: it brings Kubernetes along}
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
