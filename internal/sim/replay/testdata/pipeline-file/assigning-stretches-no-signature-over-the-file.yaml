author: second-ci-signer
steps:
  - open: {files: {src/a.c: changed, .pleasetest.yaml: "pipelines: {default: {stages: {own: 'true'}}}"}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: second-ci-signer, body: assign core}
    expect: {state: open, has: [ci-pending]}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
