steps:
  - reload: {replace: {"pipelines:\n": "pipeline: default\nprecheck: format\nrequire_precheck: true\npipelines:\n  format: {stages: {format: make format}}\n"}}
  - reload: {replace: {"test_on_push: false": "test_on_push: false, cancel_on_close: false"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
    expect: {reaction: eyes}
  - button: {by: author, state: closed}
  - code_checks: {result: success}
    expect: {run: null}
  - button: {by: author, state: open}
    expect: {run: {}, has: [tests-started]}
