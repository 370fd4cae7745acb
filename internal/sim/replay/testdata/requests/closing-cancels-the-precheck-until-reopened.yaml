steps:
  - reload: {replace: {"pipelines:\n": "pipeline: default\nprecheck: format\npipelines:\n  format: {stages: {format: make format}}\n"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
    expect: {reaction: eyes}
  - button: {by: author, state: closed}
    deliver: never
  - code_checks: success
    expect: {has: [code-checks-pending]}
  - button: {by: author, state: open}
    expect: {precheck: true, run: null}
  - code_checks: success
    expect: {run: {}, has: [tests-started]}
