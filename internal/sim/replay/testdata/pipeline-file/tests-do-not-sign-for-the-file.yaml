author: second-ci-signer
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
  - open: {files: {src/a.c: changed, .pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      docs: {run: make html, optional: true}\n      install: {run: make install, when: {paths: lib/}}\n"}}
    expect: {says: ["a person has to sign for that file: a signer of `ci`. Ask `ci-signer`."]}
  - comment: {by: tester, body: please test}
  - finish: success
    expect:
      has: [tests-approved, ci-pending]
      says: ["drops 3 required stages", "`unit`, `docs`, `install`"]
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, check: pending, lacks: [fully-signed]}
  - comment: {by: second-ci-signer, body: "+1"}
    expect: {state: open, reaction: "-1"}
  - comment: {by: ci-signer, body: "+1"}
    expect: {state: merged}
