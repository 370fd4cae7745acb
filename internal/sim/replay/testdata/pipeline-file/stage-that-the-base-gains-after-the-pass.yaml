base_files:
  .pleasetest.yaml: |
    pipelines:
      default:
        stages:
          build: make
          unit: make test
          docs: make html
          install: make install
steps:
  - open: {files: {src/a.c: changed}}
  - comment: {by: tester, body: please test}
  - finish: success
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make test\n      docs: make html\n      install: make install\n      sanitize: make asan\n"}}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, check: pending, says: ["does not cover `sanitize`"]}
  - restart: {}
  - comment: {by: tester, body: please test}
    expect: {state: open}
  - finish: success
    expect: {state: merged}
