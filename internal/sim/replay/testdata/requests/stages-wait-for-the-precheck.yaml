steps:
  - reload: {replace: {"pipelines:\n": "pipeline: default\nprecheck: format\npipelines:\n  format: {stages: {format: make format}}\n"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test lint}
    expect: {reaction: eyes}
  - comment: {by: tester, body: please test kernels}
  - reload: {replace: {"      lint: make lint\n": ""}}
  - restart: {}
  - code_checks: success
    expect: {gpu_jobs: [amd_mi300x, nvidia_h100], says: ["no stage `lint`"], has: [tests-pending]}
