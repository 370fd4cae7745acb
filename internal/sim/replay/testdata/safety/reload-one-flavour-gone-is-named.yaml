steps:
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: "enable amd_mi300x, nvidia_h100"}
  - reload: {replace: {amd_mi300x: amd_mi325x}}
  - comment: {by: tester, body: please test}
    expect: {reaction: "+1", gpu_jobs: [nvidia_h100], says: ["leaves out `amd_mi300x`"]}
  - finish: success
    expect: {says: ["**Left out:** `amd_mi300x`"]}
