steps:
  - reload: {replace: {"pipelines:\n": "pipeline: default\nprecheck: format\nrequire_precheck: true\npipelines:\n  format: {stages: {format: make format}}\n"}}
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: enable amd}
  - comment: {by: tester, body: please test}
    expect: {reaction: eyes}
  - reload: {replace: {"  amd_mi300x: gfx942\n": ""}}
  - code_checks: {result: success}
    expect: {run: null, has: [tests-pending], says: [Not started, "`amd`"]}
