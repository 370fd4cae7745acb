# Requested changes reject until the reviewer approves. A plain review changes nothing.
writers: [author]
steps:
  - open: {files: {src/parser.c: fixed}}
  - finish: success
  - review: {by: maintainer, state: request_changes}
    expect: {has: [core-rejected], state: open, check: failure}
  - review: {by: maintainer, state: comment}
    expect: {has: [core-rejected], state: open}
  - review: {by: outsider, state: approve}
    expect: {has: [core-rejected], state: open}
  - review: {by: maintainer, state: approve}
    expect: {has: [core-approved], state: merged}
