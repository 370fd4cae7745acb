steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: tester, body: please test for arm64}
  - review: {by: signer, state: approve}
    expect: {state: merged, has: [tests-approved]}
  - finish: success
    expect: {announce: []}
