steps:
  - reload: {replace: {"[gpu-signer]}": "[gpu-signer], paths: [src/], approved_by_tests: true}"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: tester, body: please test}
  - finish: success
  - reload: {replace: {", approved_by_tests: true": ""}}
  - comment: {by: author, body: thanks}
    expect: {has: [gpu-approved, fully-signed]}
