steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: second-signer, body: "+1"}
  - button: {by: author, state: closed}
  - reload: {replace: {"core-signer, second-signer": core-signer}}
  - button: {by: author, state: open}
    expect: {has: [core-pending]}
