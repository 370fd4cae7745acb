steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test unti}
    expect: {reaction: "-1", run: null, says: ["Did you mean `unit`?"]}
  - comment: {by: tester, body: please test slow}
    expect: {reaction: "-1", says: ["`enable slow`"]}
  - comment: {by: tester, body: please test neon}
    expect: {reaction: "-1", says: ["Add `for arm64`."]}
  - comment: {by: tester, body: please test unit nvidia_h100}
    expect: {reaction: "-1", says: ["None of those stages runs on `nvidia_h100`."]}
  - comment: {by: tester, body: enable amd_mi300x}
  - comment: {by: tester, body: please test tensor}
    expect: {reaction: "-1", says: ["runs only on `nvidia_h100`"]}
  - comment: {by: tester, body: please test tensor cuda}
    expect: {run: {enable: [gpu, slow]}, gpu_jobs: [nvidia_h100]}
  # A flavour that is enabled for the whole pipeline does not stand in the way.
  - comment: {by: tester, body: please test lint}
    expect: {gpu_jobs: []}
  - finish: success
    expect: {says: ["Partial tests (`lint`) passed"]}
  - comment: {by: author, body: please test lint}
    expect: {reaction: "-1", run: null}
