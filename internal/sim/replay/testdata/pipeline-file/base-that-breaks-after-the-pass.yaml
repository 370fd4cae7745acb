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
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines: ["}}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, says: ["gives no pipeline"]}
