steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: second-signer, body: "-1"}
  - comment: {by: second-signer, body: hold}
  - comment: {by: gpu-signer, body: hold}
  - reload: {replace: {"core-signer, second-signer": core-signer}}
    expect: {has: [core-rejected, hold], says: ["`core-signer` can lift it too"]}
  - comment: {by: tester, body: unhold}
    expect: {reaction: "-1"}
  - comment: {by: second-signer, body: unhold}
    expect: {reaction: "+1"}
  - comment: {by: core-signer, body: unhold}
    expect: {reaction: "-1", has: [hold]}
