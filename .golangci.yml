version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 25
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|os\.Std(in|out|err))$
          msg: only cli touches a terminal
    depguard:
      rules:
        terminal:
          files: ["!**/cli/**", "!$test"]
          deny:
            - {pkg: charm.land, desc: only cli touches a terminal}
            - {pkg: github.com/charmbracelet, desc: only cli touches a terminal}
            - {pkg: github.com/spf13/cobra, desc: only cli touches a terminal}
            - {pkg: golang.org/x/term, desc: only cli touches a terminal}
        vendor:
          files: ["!$test"]
          deny:
            - {pkg: github.com/anthropics, desc: the SDK is only a peer in tests and would slow every start}
            - {pkg: html/template, desc: templates stop the linker from dropping unused methods}
            - {pkg: text/template, desc: templates stop the linker from dropping unused methods}
        inward:
          files: ["${config-path}/internal/**", "${config-path}/spec/**", "!**/internal/loop/*_test.go"]
          deny:
            - {pkg: github.com/corral/corral$, desc: the library imports its parts and not the reverse}
            - {pkg: github.com/corral/corral/cli, desc: nothing internal imports the commands}
            - {pkg: github.com/corral/corral/corraltest, desc: use internal/engine/scripted}
        tools:
          files: ["**/internal/tool/**", "!$test"]
          deny:
            - {pkg: github.com/corral/corral/internal/guard, desc: no tool judges its own call}
            - {pkg: github.com/corral/corral/internal/dispatch, desc: dispatch calls tools and not the reverse}
            - {pkg: github.com/corral/corral/internal/store/runlog, desc: dispatch keeps the record}
        programs:
          files:
            - "**/internal/tool/**"
            - "!$test"
            # These start nothing: they test for exec.ErrNotFound, and look a name up for a hint.
            - "!**/internal/tool/shell/{shell,execution,hints}.go"
          deny:
            - {pkg: os/exec, desc: a tool starts programs only through internal/confine/sandbox}
        unconfined:
          files:
            - "**/internal/tool/**"
            - "!$test"
          deny:
            - {pkg: github.com/corral/corral/internal/confine/program, desc: it runs programs outside the sandbox}
        engines:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/corral/corral/internal/guard, desc: an engine has no policy}
            - {pkg: github.com/corral/corral/internal/dispatch, desc: an engine runs no call}
            - {pkg: github.com/corral/corral/internal/tool, desc: an engine owns no tools}
            - {pkg: github.com/corral/corral/internal/confine/scope, desc: an engine has no policy}
        confine:
          files: ["**/internal/confine/**", "**/internal/content/**", "**/internal/text/**"]
          deny:
            - {pkg: github.com/corral/corral/internal/guard, desc: these are consulted and decide nothing}
            - {pkg: github.com/corral/corral/internal/tool, desc: tools use these and not the reverse}
            - {pkg: github.com/corral/corral/internal/setup, desc: these are given their configuration}
        path:
          files: ["**/internal/dispatch/**", "**/internal/guard/**"]
          deny:
            - {pkg: github.com/corral/corral/internal/setup, desc: the set-up makes the path and not the reverse}
            - {pkg: github.com/corral/corral/internal/loop, desc: the loop calls dispatch and not the reverse}
        guard:
          files: ["**/internal/guard/**", "!$test"]
          deny:
            - {pkg: os, desc: the guard is a pure function}
            - {pkg: net/http, desc: the guard is a pure function}
            - {pkg: time, desc: the guard is a pure function}
            - {pkg: github.com/corral/corral/internal/dispatch, desc: dispatch calls the guard and not the reverse}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: ^(cli|cmd|examples|bench)/|_test\.go$
        linters: [forbidigo]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/corral/corral]
