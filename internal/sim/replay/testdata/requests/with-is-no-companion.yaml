others: [{repo: example/lib, number: 12}]
steps:
  - reload: {replace: {"testers:": "with: [example/lib]\ntesters:"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test with lib#12}
    expect: {run: {with: ["example/lib#12"]}, has: [requires-external], says: ["Beside `example/lib`"]}
  - comment: {by: tester, body: please test}
    expect: {run: {with: []}, lacks: [requires-external], says: ["Beside `example/lib`"]}
  - finish: success
  - review: {by: signer, state: approve}
    expect: {state: merged}
