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
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make test\n      landed: {run: make more, tags: large}\n"}}
  - comment: {by: tester, body: please test}
    expect: {says: ["`landed`"], never_says: ["`docs`", "`on-server`", "pull request changes"]}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
