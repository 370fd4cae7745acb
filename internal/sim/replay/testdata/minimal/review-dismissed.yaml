# A dismissal withdraws the signature.
writers: [author, colleague]
steps:
  - open: {files: {src/parser.c: fixed}}
  - review: {by: maintainer, state: approve}
    expect: {has: [core-approved, fully-signed]}
  - dismiss: {step: 1, by: colleague}
    expect: {has: [core-pending], lacks: [fully-signed]}
  - finish: success
    expect: {has: [tests-approved], state: open}
