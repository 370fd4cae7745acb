version: "2"

run:
  tests: true
  timeout: 10m

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        config-stands-alone:
          files: ["**/config/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/internal/text/pathglob
            - github.com/pleasetest/pleasetest/internal/text/spelling
            - github.com/pleasetest/pleasetest/internal/text/weburl
            - github.com/pleasetest/pleasetest/internal/yamlfile
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: config imports nothing of ours but text helpers}
        decisions-are-pure:
          files: ["**/commands/*.go", "**/labels/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/config
            - github.com/pleasetest/pleasetest/commands
            - github.com/pleasetest/pleasetest/internal/text/spelling
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: commands and labels import only config and commands}
            - {pkg: net/http, desc: no I/O in the parser or the state machine}
            - {pkg: database/sql, desc: no I/O in the parser or the state machine}
            - {pkg: os, desc: no I/O in the parser or the state machine}
        only-forge-uses-the-github-client:
          files: ["$all", "!**/internal/server/forge/**"]
          deny:
            - {pkg: github.com/google/go-github, desc: go through internal/server/forge}
            - {pkg: github.com/bradleyfalzon/ghinstallation, desc: go through internal/server/forge}
        only-store-speaks-sql:
          files: ["$all", "!**/internal/server/store/**", "!**/internal/test/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: go through internal/server/store}
        stand-in-is-independent:
          files: ["**/internal/sim/fakegithub/**"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/internal/server/forge, desc: the stand-in must not share the client's assumptions}
        jenkins-stand-in-is-independent:
          files: ["**/internal/sim/fakejenkins/**"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/internal/cmsbot, desc: the stand-in must not share the client's assumptions}
        runners-hold-no-keys:
          files: ["**/internal/agent/runner/**", "**/internal/agent/gpu/**", "**/internal/agent/launcher/**", "**/internal/protocol/**", "!$test"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/internal/server/store, desc: runners have no database}
            - {pkg: github.com/pleasetest/pleasetest/internal/server/queue, desc: runners have no database}
            - {pkg: github.com/pleasetest/pleasetest/internal/server/forge, desc: runners have no App key}
        bot-is-on-top:
          files: ["**/internal/**", "!**/internal/sim/replay/**", "!**/internal/sim/demo/**", "!**/internal/test/**", "!$test"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/bot, desc: "only cmd, replay and demo import bot"}
