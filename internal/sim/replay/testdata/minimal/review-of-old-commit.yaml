# A review that was begun before a push does not sign what the push brought.
writers: [author]
steps:
  - open: {files: {src/parser.c: fixed}}
  - push: {files: {src/parser.c: changed again}}
  - finish: success
    expect: {has: [tests-approved]}
  - review: {by: maintainer, state: approve, step: 0}
    expect: {has: [core-pending], state: open}
  - review: {by: maintainer, state: approve, step: 0}
    deliver: never
    expect: {has: [core-pending], state: open}
  - review: {by: maintainer, state: approve, step: 1}
    expect: {state: merged}
