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
    # Each group imports only those below it, so what holds for direct imports holds for indirect ones.
    depguard:
      rules:
        text-and-config-are-at-the-bottom:
          files: ["**/internal/text/**", "**/internal/yamlfile/**", "**/config/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/internal/text
            - github.com/pleasetest/pleasetest/internal/yamlfile
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: "these import only text and yamlfile"}
        decisions-are-pure:
          files: ["**/commands/*.go", "**/labels/*.go", "**/internal/ci/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/config
            - github.com/pleasetest/pleasetest/commands
            - github.com/pleasetest/pleasetest/internal/ci
            - github.com/pleasetest/pleasetest/internal/text
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: "commands, labels and ci import only config, text and each other"}
            - {pkg: net/http, desc: no I/O in decisions}
        the-state-machine-reads-no-files:
          files: ["**/commands/*.go", "**/labels/*.go", "!$test"]
          deny:
            - {pkg: os, desc: no I/O in the parser or the state machine}
        wire-formats-have-no-database:
          files: ["**/internal/api/**", "**/internal/protocol/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/internal/ci
            - github.com/pleasetest/pleasetest/internal/text
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: "api and protocol import only ci and text"}
        runners-hold-no-keys:
          files: ["**/internal/agent/**", "!**/gittest/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/internal/agent
            - github.com/pleasetest/pleasetest/internal/ci
            - github.com/pleasetest/pleasetest/internal/protocol
            - github.com/pleasetest/pleasetest/internal/text
            - github.com/pleasetest/pleasetest/internal/yamlfile
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: "runners have neither the database nor the App key"}
        the-server-knows-no-cms-bot:
          files: ["**/internal/server/**", "!**/storetest/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/pleasetest/pleasetest/commands
            - github.com/pleasetest/pleasetest/config
            - github.com/pleasetest/pleasetest/labels
            - github.com/pleasetest/pleasetest/internal/api
            - github.com/pleasetest/pleasetest/internal/ci
            - github.com/pleasetest/pleasetest/internal/protocol
            - github.com/pleasetest/pleasetest/internal/server
            - github.com/pleasetest/pleasetest/internal/text
          deny:
            - {pkg: github.com/pleasetest/pleasetest, desc: "cms-bot comes in through gate.Gate, thread.Executor and thread.Hook"}
        commands-and-simulations-are-on-top:
          files: ["**/internal/cmsbot/**", "**/bot/*.go", "!$test"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/internal/cli, desc: only cmd imports cli}
            - {pkg: github.com/pleasetest/pleasetest/internal/sim, desc: only cmd and tests import sim}
            - {pkg: github.com/pleasetest/pleasetest/internal/agent, desc: the server runs no jobs}
        bot-is-on-top:
          files: ["**/internal/**", "!**/internal/sim/replay/**", "!**/internal/sim/demo/**", "!**/internal/test/**", "!$test"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/bot, desc: "only cmd, replay, demo and tests import bot"}
        only-forge-uses-the-github-client:
          files: ["$all", "!**/internal/server/forge/**"]
          deny:
            - {pkg: github.com/google/go-github, desc: go through internal/server/forge}
            - {pkg: github.com/bradleyfalzon/ghinstallation, desc: go through internal/server/forge}
        only-store-speaks-sql:
          files: ["$all", "!**/internal/server/store/**", "!**/internal/test/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: go through internal/server/store}
        stand-ins-are-independent:
          files: ["**/internal/sim/fakegithub/**", "**/internal/sim/fakejenkins/**"]
          deny:
            - {pkg: github.com/pleasetest/pleasetest/internal/server, desc: a stand-in must not share its client's assumptions}
            - {pkg: github.com/pleasetest/pleasetest/internal/cmsbot, desc: a stand-in must not share its client's assumptions}
