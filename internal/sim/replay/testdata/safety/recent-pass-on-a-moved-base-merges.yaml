steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - ib: {}
  - {comment: {by: core-signer, body: "+1"}, after: 518400, expect: {state: merged, run: null}}
