steps:
  - reload: {replace: {"[gpu-signer]}": "[gpu-signer], paths: [src/]}"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: gpu-signer, body: "-1"}
  - comment: {by: core-signer, body: "+1"}
  - reload: {replace: {"  gpu: {signers: [gpu-signer], paths: [src/]}": "  accel: {signers: [gpu-signer], paths: [src/], approved_by_tests: true}"}}
    expect: {has: [accel-rejected, core-rejected]}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, has: [accel-rejected]}
  - comment: {by: gpu-signer, body: "+1"}
    expect: {state: merged}
