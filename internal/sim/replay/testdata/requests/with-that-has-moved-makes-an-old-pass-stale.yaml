others: [{repo: example/lib, number: 12}]
steps:
  - reload: {replace: {"testers:": "with: [example/lib]\ntesters:"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - other: {repo: example/lib, number: 12, state: merged}
  - review: {by: signer, state: approve}
    after: 700000
    expect: {state: open, run: {}, has: [tests-started]}
  - finish: success
    expect: {state: merged}
