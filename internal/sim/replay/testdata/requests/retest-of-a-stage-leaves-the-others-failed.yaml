steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: "enable gpu, slow"}
  - comment: {by: tester, body: please test}
  - finish: {result: failure, results: {nvidia_h100: {mma: wrong}, amd_mi300x: {fit: out of memory}}}
  - comment: {by: tester, body: retest unit}
    expect: {reaction: "-1", says: ["No job of `unit` failed. What did: `kernels on amd_mi300x`, `tensor on nvidia_h100`."]}
  - comment: {by: tester, body: retest kernels nvidia_h100}
    expect: {reaction: "-1", gpu_jobs: []}
  - comment: {by: tester, body: retest tenser}
    expect: {reaction: "-1", says: ["Did you mean `tensor`?"]}
  - comment: {by: tester, body: retest tensor}
    expect: {reaction: "+1", gpu_jobs: [nvidia_h100], has: [tests-started]}
  - finish: success
    expect: {has: [tests-rejected]}
  - comment: {by: tester, body: retest kernels amd_mi300x}
    expect: {gpu_jobs: [amd_mi300x]}
  - finish: success
    expect: {has: [tests-approved]}
