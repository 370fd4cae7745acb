base_files:
  .pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      publish: {run: ./publish, secrets: DEPLOY_KEY, \"@core-signer\": 1}\n"
steps:
  - ib: {}
  - open: {files: {src/a.c: changed}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: tester, body: please test}
    expect:
      has: [tests-rejected]
      says: ["```text\n.pleasetest.yaml:5:42: the server does not allow the secret \"DEPLOY_KEY\"", ".pleasetest.yaml:5:54: unknown key"]
      never_says: [retest]
  - comment: {by: tester, body: ignore tests-rejected ib-failure}
    expect: {reaction: "-1", state: open, has: [tests-rejected]}
  - comment: {by: tester, body: retest}
    expect: {reaction: "-1"}
