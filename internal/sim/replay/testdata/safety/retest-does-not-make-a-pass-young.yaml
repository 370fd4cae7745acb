steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: tester, body: please test}
  - finish: failure
  - ib: {}
  - {comment: {by: tester, body: retest}, after: 691200}
  - finish: success
    expect: {state: open, run: {}, announce: [result]}
  - finish: success
    expect: {state: merged}
