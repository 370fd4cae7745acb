steps:
  - reload: {replace: {"signers: [ci-signer, second-ci-signer], ": ""}}
  - open: {files: {src/a.c: changed, .pleasetest.yaml: "pipelines: {default: {stages: {own: make}}}"}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, says: ["a signer can `assign` theirs and then sign. Ask `core-signer`."]}
  - comment: {by: core-signer, body: assign core}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
