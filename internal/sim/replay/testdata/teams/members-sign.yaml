# Rights come from GitHub teams. Nobody is in example/release.
teams:
  example/core: [core-member]
steps:
  - open: {files: {src/kernels/fit.hip: faster}}
    expect: {has: [core-pending], milestone: Next release}
  - comment: {by: outsider, body: hold}
    expect: {reaction: "-1", lacks: [hold]}
  - review: {by: outsider, state: approve}
    expect: {has: [core-pending]}
  - review: {by: core-member, state: approve}
    expect: {has: [core-approved]}
  - comment: {by: core-member, body: please test}
    expect: {run: {}, gpu_jobs: [amd_mi300x]}
  - finish: {result: failure, results: {amd_mi300x: {fit: out of memory}}}
    expect: {has: [tests-rejected], says: [out of memory]}
  - comment: {by: core-member, body: retest}
    expect: {run: null, gpu_jobs: [amd_mi300x]}
  - finish: success
    expect: {state: merged, merge_method: rebase}
