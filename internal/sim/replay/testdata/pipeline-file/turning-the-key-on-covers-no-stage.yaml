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
  - reload: {replace: {"path: .pleasetest.yaml": "path: false"}}
  - open: {files: {src/a.c: changed}}
  - comment: {by: tester, body: please test}
    expect: {says: ["`on-server`"]}
  - finish: success
  - reload: {replace: {"path: false": "path: .pleasetest.yaml"}}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, says: ["does not cover `build`"]}
