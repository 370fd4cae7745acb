base_files: {.pleasetest.yaml: "pipelines: {checks: {stages: {lint: {}}}}"}
steps:
  - reload: {replace: {"pipeline: default": "pipeline: default\nprecheck: checks"}}
  - open: {files: {src/a.c: changed}}
    expect: {has: [code-checks-rejected], says: [".pleasetest.yaml:1:31: stage \"lint\" has nothing to run"]}
  - push: {files: {.pleasetest.yaml: "pipelines: {checks: {stages: {lint: make lint}}}"}}
    expect: {says: ["`server-lint`", "the pre-check has the server's stages"]}
  - code_checks: {result: success}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: ci-signer, body: "+1"}
    expect: {state: merged}
