# A run that lacks a test enabled since keeps its label, but lets nothing merge.
writers: [author]
steps:
  - open: {files: {src/parser.c: fixed}}
  - finish: success
  - comment: {by: maintainer, body: enable gpu}
    expect: {reaction: "+1", run: null, has: [tests-approved]}
  - review: {by: maintainer, state: approve}
    expect: {has: [tests-approved, fully-signed], state: open, check: pending}
  - comment: {by: maintainer, body: please test}
    expect: {run: {enable: [gpu]}, gpu_jobs: [nvidia_h100]}
  - finish: success
    expect: {state: merged}
