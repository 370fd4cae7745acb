steps:
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: enable none}
  - comment: {by: tester, body: please test}
  - finish: success
  - {delete: {step: 1}, deliver: never}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, has: [fully-signed, tests-approved]}
