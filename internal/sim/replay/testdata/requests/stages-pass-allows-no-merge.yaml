steps:
  - open: {files: {src/a.c: v0, docs/a.md: v0}}
  - review: {by: signer, state: approve}
  - comment: {by: tester, body: please test unit}
    expect: {reaction: "+1", run: {build_only: false}, has: [tests-pending], says: ["`build`", "`unit`"], never_says: ["`lint`"]}
  - finish: success
    expect:
      has: [tests-pending, docs-pending]
      check: pending
      announce: [result]
      says: ["**Partial tests (`unit`) passed**", "Comment `please test` for the full one.", "Only some stages were asked for"]
      never_says: ["+1"]
  # Naming them all is no full run either.
  - comment: {by: tester, body: "please test build, lint, unit, html"}
  - finish: success
    expect: {has: [tests-pending], state: open}
  - comment: {by: tester, body: please test}
    expect: {never_says: [Partial]}
  - finish: success
    expect: {state: merged}
