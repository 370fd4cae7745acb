# A pull request that goes back to draft merges once it is ready again. The repository is private.
private: true
writers: [author]
steps:
  - open: {files: {src/parser.c: fixed}}
  - finish: success
  - draft: {}
  - review: {by: maintainer, state: approve}
    expect: {has: [fully-signed-draft], state: open}
  - ready: {}
    expect: {state: merged}
