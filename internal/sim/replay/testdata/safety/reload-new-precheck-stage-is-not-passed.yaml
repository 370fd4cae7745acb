steps:
  - reload: {replace: {"pipelines:\n": "pipeline: default\nprecheck: format\nrequire_precheck: true\npipelines:\n  format: {stages: {format: make format}}\n"}}
  - open: {files: {src/a.c: v0}}
  - code_checks: {result: success}
  - comment: {by: tester, body: please test}
  - finish: success
  - reload: {replace: {"make format": "make format, licences: make licences"}}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, says: ["does not cover `licences`"]}
  - comment: {by: author, body: code-checks}
  - code_checks: {result: success}
    expect: {state: merged}
