# A writer's pull request is tested unasked, and one review merges it.
author: developer
writers: [developer]
steps:
  - open: {title: Fix the parser, files: {src/parser.c: fixed}}
    expect: {run: {}, gpu_jobs: [], has: [core-pending, tests-started], announce: [welcome], check: pending}
  - finish: success
    expect: {has: [tests-approved], announce: [result], state: open, check: pending, merge_method: none}
  - review: {by: maintainer, state: approve}
    expect: {has: [core-approved, fully-signed], check: success, state: merged, merge_method: squash}
