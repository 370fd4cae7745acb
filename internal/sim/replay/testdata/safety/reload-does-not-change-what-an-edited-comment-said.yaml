steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: assign gpu}
  - comment: {by: gpu-signer, body: "-1"}
  - comment: {by: core-signer, body: "+1"}
  - reload: {replace: {"  gpu: {signers": "  accel: {signers"}}
  - edit: {step: 3, body: "assign gpu\n\nFor the kernels."}
    expect: {state: open}
  - {edit: {step: 3, body: "assign gpu\n\nFor all kernels."}, deliver: never, expect: {state: open}}
  - {edit: {step: 3, body: Never mind.}, expect: {state: merged}}
