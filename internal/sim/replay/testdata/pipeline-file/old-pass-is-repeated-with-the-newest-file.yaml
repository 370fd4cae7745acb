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
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      sanitize: make asan\n"}}
  - comment: {by: core-signer, body: "+1"}
    after: 700000
    expect: {state: open, run: {}, says: ["`sanitize`"]}
  - finish: success
    expect: {state: merged}
