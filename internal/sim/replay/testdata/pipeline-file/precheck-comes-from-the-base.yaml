base_files:
  .pleasetest.yaml: "pipelines: {checks: {stages: {base-lint: make lint}}}"
steps:
  - reload: {replace: {"pipeline: default": "pipeline: default\nprecheck: checks"}}
  - open: {files: {.pleasetest.yaml: "pipelines: {checks: {stages: {own-lint: 'true'}}, default: {stages: {own-test: make}}}"}}
    expect: {precheck: true, says: ["`base-lint`"], never_says: [own-lint, server-lint]}
  - comment: {by: tester, body: please test}
    expect: {reaction: eyes}
  - code_checks: {result: success}
    expect: {says: ["`own-test`"]}
  - finish: success
  - comment: {by: ci-signer, body: "+1"}
    expect: {state: merged}
