steps:
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: please test}
  - finish: {result: failure, results: {amd_mi300x: {fit: oom}}}
  - reload: {replace: {"  amd_mi300x: gfx942\n": ""}}
  - comment: {by: tester, body: retest}
    expect: {reaction: "-1", gpu_jobs: [], says: ["failed on `amd_mi300x`", please test]}
