steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: assign gpu}
  - comment: {by: gpu-signer, body: "+1"}
  - comment: {by: core-signer, body: "+1"}
  - button: {by: core-signer, state: merged}
  - edit: {step: 3, body: "-1"}
  - delete: {step: 2}
  - delete: {step: 1}
  - comment: {by: core-signer, body: unassign gpu}
    expect: {reaction: "-1"}
  - reload: {replace: {"  core: {signers: [core-signer, ": "  base: {signers: [", "  gpu: {signers": "  accel: {signers"}}
  - comment: {by: author, body: urgent}
    expect: {labels: [core-approved, fully-signed, gpu-approved, tests-pending, urgent]}
