steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: tester, body: please test kernels}
    expect: {gpu_jobs: [amd_mi300x, nvidia_h100], has: [tests-approved]}
  - finish: {result: failure, results: {amd_mi300x: {fit: out of memory}}}
    expect: {has: [tests-approved], check: failure, says: ["`please test only stage kernels, amd_mi300x`"]}
  - review: {by: signer, state: approve}
    expect: {state: open}
  - comment: {by: tester, body: ignore tests-rejected with flaky}
    expect: {reaction: "-1", state: open}
  # Neither an abort nor a pass of something else takes the doubt away.
  - comment: {by: tester, body: retest}
  - comment: {by: tester, body: abort}
    expect: {abort: true, state: open}
  - comment: {by: tester, body: please test kernels on nvidia_h100}
    expect: {gpu_jobs: [nvidia_h100]}
  - finish: success
    expect: {state: open, check: failure}
  - comment: {by: tester, body: "please test only stage kernels, amd_mi300x"}
  - finish: success
    expect: {state: merged}
