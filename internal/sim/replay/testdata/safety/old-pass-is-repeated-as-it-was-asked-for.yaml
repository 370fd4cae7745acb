others: [{number: 7}]
steps:
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: enable nvidia_h100}
  - comment: {by: tester, body: "please test workflow 4.5 with #7"}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, run: null}
  - other: {number: 7, state: merged}
    after: 691200
    expect: {state: open, check: pending, gpu_jobs: [nvidia_h100], run: {workflows: ["4.5"], with: [example/project#7]}}
  - finish: failure
    expect: {state: open, run: null, has: [tests-rejected]}
