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
  - open: {files: {src/a.c: changed, .pleasetest.yaml: null}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {state: open, says: ["`on-server`", "has the server's stages", "drops 4 required stages"]}
