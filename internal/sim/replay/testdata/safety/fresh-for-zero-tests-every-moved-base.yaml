steps:
  - reload: {replace: {"automatic: true": "automatic: true, fresh_for: 0"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - ib: {}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, run: {}}
  - ib: {}
  - finish: success
    expect: {state: open, run: {}}
  - finish: success
    expect: {state: merged, run: null}
