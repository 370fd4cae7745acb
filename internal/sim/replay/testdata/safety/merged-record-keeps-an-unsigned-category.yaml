steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: core-signer, body: assign gpu}
  - button: {by: core-signer, state: merged}
  - reload: {replace: {"  gpu: {signers": "  accel: {signers"}}
  - comment: {by: author, body: status}
    expect: {has: [gpu-pending], lacks: [fully-signed]}
