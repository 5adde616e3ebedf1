version: "2"

run:
  tests: true
  build-tags:
    - pebblegozstd
  timeout: 10m

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        internal:
          files:
            - "${config-path}/internal/**"
          list-mode: lax
          deny:
            - pkg: github.com/brasa-engine/brasa$
              desc: imports point from the root package to the internal ones, never back
        pure:
          # Tests may read their scenarios from files.
          files:
            - "${config-path}/internal/plan/**"
            - "${config-path}/internal/sched/**"
            - "${config-path}/internal/ring/*.go"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/brasa-engine/brasa/internal/plan
          deny:
            - { pkg: context, desc: &pure "plan, sched and ring have no I/O, lock or goroutine" }
            - { pkg: io, desc: *pure }
            - { pkg: net, desc: *pure }
            - { pkg: os, desc: *pure }
            - { pkg: sync, desc: *pure }
            - pkg: github.com/brasa-engine/brasa/internal
              desc: plan, sched and ring depend on no internal package but plan
        store:
          files:
            - "${config-path}/internal/store/**"
            - "${config-path}/internal/resp/**"
            - "${config-path}/kv/**"
            - "!$test"
          list-mode: lax
          deny:
            - { pkg: github.com/brasa-engine/brasa$, desc: &apart "the engine and the store meet in kvio and daemon alone" }
            - { pkg: github.com/brasa-engine/brasa/internal/driver, desc: *apart }
            - { pkg: github.com/brasa-engine/brasa/internal/exec, desc: *apart }
        unsafe:
          files:
            - $all
            - "!${config-path}/internal/codec/**"
            - "!${config-path}/internal/format/**"
            - "!${config-path}/internal/mem/**"
            - "!${config-path}/internal/record/**"
            - "!${config-path}/internal/ship/**"
            - "!${config-path}/internal/blockfile/**"
            - "!${config-path}/internal/table/**"
          list-mode: lax
          deny:
            - pkg: unsafe$
              desc: unsafe stays in codec, format, mem, record, ship, blockfile and table
        examples:
          files:
            - "${config-path}/examples/**"
            - "${config-path}/bench/firstday/**"
          list-mode: lax
          deny:
            - pkg: github.com/brasa-engine/brasa/internal
              desc: examples use the public API alone
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments:
            - disable-stuttering-check
        - name: package-comments
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
