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
  - open: {files: {src/a.c: changed, ci/notes: changed}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
