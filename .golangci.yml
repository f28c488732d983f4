version: "2"

run:
  tests: true
  timeout: 10m

formatters:
  enable:
    - gofmt

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - godox
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        outside-the-core:
          files: ["**/shims/**", "**/gateway/**", "**/api/**", "!$test"]
          deny:
            - pkg: github.com/allot-scheduler/allot/core
              desc: shims and the gateway reach the core through api/ alone
        the-core-knows-no-client:
          files: ["**/core/**", "!$test"]
          deny:
            - pkg: github.com/allot-scheduler/allot/shims
              desc: the core knows no shim
            - pkg: github.com/allot-scheduler/allot/gateway
              desc: the gateway is a client of the core
        no-kubernetes:
          list-mode: lax
          files: ["**/core/**", "**/api/**", "**/gateway/**", "**/shims/mock/**", "**/cmd/allot/**", "!$test"]
          allow:
            - k8s.io/apimachinery/pkg/api/resource
          deny:
            - pkg: k8s.io
              desc: the allot program takes nothing from Kubernetes but its quantity parser
            - pkg: sigs.k8s.io
              desc: the allot program takes nothing from Kubernetes but its quantity parser
            - pkg: github.com/allot-scheduler/allot/shims/k8s
              desc: the allot program takes nothing from Kubernetes but its quantity parser
        everywhere:
          deny:
            - pkg: k8s.io/kubernetes
              desc: it needs replace lines, which break go install
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets:
      - comments
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
