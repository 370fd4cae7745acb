steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - comment: {by: tester, body: please build}
  - button: {by: author, state: closed}
    expect: {has: [tests-pending]}
  - finish: {result: success, step: 1}
    expect: {announce: []}
  - finish: {result: success, step: 2}
    expect: {announce: []}
  - button: {by: author, state: open}
    expect: {run: null, has: [tests-pending], check: pending, says: ["Comment `please test`."]}
  - comment: {by: tester, body: please test}
  - comment: {by: signer, body: close}
    expect: {state: closed, has: [tests-pending]}
  - finish: success
    expect: {announce: []}
  # A result that was there stays.
  - comment: {by: signer, body: reopen}
  - comment: {by: tester, body: please test}
  - finish: success
  - button: {by: author, state: closed}
  - button: {by: author, state: open}
    expect: {has: [tests-approved]}
