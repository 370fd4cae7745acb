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
  - open: {files: {src/a.c: changed, .pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make test\n      docs: make html\n"}}
  - comment: {by: ci-signer, body: "+1"}
  - comment: {by: core-signer, body: "+1"}
  - push: {files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n"}}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {state: open, has: [ci-pending, core-approved, tests-approved]}
  - comment: {by: ci-signer, body: "+1"}
    expect: {state: merged}
