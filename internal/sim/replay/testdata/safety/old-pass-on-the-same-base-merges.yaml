steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - {comment: {by: core-signer, body: "+1"}, after: 2592000, expect: {state: merged, run: null}}
