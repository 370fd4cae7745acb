steps:
  - reload: {replace: {"pipelines:\n": "pipeline: default\nprecheck: format\npipelines:\n  format: {stages: {format: make format}}\n"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - reload: {replace: {"testers:": "with: [example/lib]\ntesters:"}}
  - code_checks: success
    expect: {run: null, says: ["beside `example/lib`"], has: [tests-pending]}
