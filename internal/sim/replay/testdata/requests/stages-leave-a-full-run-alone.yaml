steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - comment: {by: tester, body: please test unit}
    expect: {has: [tests-started]}
  - comment: {by: tester, body: please test lint}
  - finish: {result: failure, step: 1}
    expect: {has: [tests-rejected]}
  - finish: {result: success, step: 2}
    expect: {has: [tests-rejected], check: failure, announce: [result]}
  - finish: {result: failure, step: 3}
    expect: {announce: [result]}
  # The full run comes first, though the partial one is newer.
  - comment: {by: tester, body: retest}
    expect: {has: [tests-started]}
  - finish: {result: success, step: 1}
    expect: {has: [tests-approved], check: failure, says: ["`lint` failed in a partial run"]}
