steps:
  - open: {files: {src/a.c: v0}}
  - review: {by: signer, state: approve}
  - comment: {by: tester, body: test only unit}
  - finish: failure
    expect: {has: [tests-pending], says: ["Partial tests (`unit`) failed"]}
  - comment: {by: tester, body: ignore tests-rejected with flaky}
    expect: {reaction: "-1", says: ["Only a partial run has failed"], lacks: [tests-approved], state: open}
  - comment: {by: tester, body: retest}
    expect: {reaction: "+1"}
  - finish: success
    expect: {has: [tests-pending], check: pending, state: open}
