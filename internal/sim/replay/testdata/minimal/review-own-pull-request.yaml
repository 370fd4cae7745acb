# Authors cannot sign their own pull request, by review or by comment.
author: maintainer
steps:
  - open: {files: {src/parser.c: fixed}}
    expect: {run: {}}
  - finish: success
  - review: {by: maintainer, state: approve}
    expect: {has: [core-pending], state: open}
  - comment: {by: maintainer, body: "+1"}
    expect: {reaction: "-1", has: [core-pending], state: open}
