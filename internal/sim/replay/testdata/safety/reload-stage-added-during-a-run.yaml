steps:
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: tester, body: please test}
  - reload: {replace: {"      build: make\n": "      build: make\n      races: {gpu: [nvidia], run: make races}\n"}}
  - finish: success
    expect: {state: open, check: pending, has: [tests-approved], says: ["does not cover `races`"]}
