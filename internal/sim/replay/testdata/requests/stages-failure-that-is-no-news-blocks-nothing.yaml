steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: failure
  - comment: {by: tester, body: ignore tests-rejected with flaky}
  # The full run failed there too, and that was accepted.
  - comment: {by: tester, body: please test unit}
  - finish: failure
  # An optional stage fails no run.
  - comment: {by: tester, body: please test html}
  - finish: failure
    expect: {says: ["Partial tests (`html`) failed", "The full run's result stands."]}
  - review: {by: signer, state: approve}
    expect: {state: merged}
