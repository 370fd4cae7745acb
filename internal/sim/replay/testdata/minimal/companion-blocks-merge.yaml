# A pull request that was tested with another waits until that one is merged.
others:
  - {number: 7, state: open}
steps:
  - open: {files: {src/parser.c: fixed}}
  - comment: {by: maintainer, body: "please test with #7"}
    expect: {run: {with: ["example/project#7"]}, has: [requires-external]}
  - finish: success
  - review: {by: maintainer, state: approve}
    expect: {announce: [fully-signed, linked-reminder], state: open, check: pending}
  - other: {number: 7, state: merged}
    expect: {state: merged}
