steps:
  - ib: {numbers: {test: {memory: 100}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - finish: {result: success, numbers: {amd_mi300x: {memory: 125}, nvidia_h100: {memory: 110}}}
    expect:
      has: [tests-rejected]
      check: failure
      says: ["125 against 100 (+25, +25.0%), which **fails the run**", a number is over its threshold]
      never_says: [ignore tests-rejected with]
  - comment: {by: maintainer, body: retest nvidia_h100}
    expect: {reaction: "-1", gpu_jobs: []}
  - comment: {by: maintainer, body: retest amd_mi300x}
    expect: {gpu_jobs: [amd_mi300x], has: [tests-started]}
  - finish: {result: success, numbers: {amd_mi300x: {memory: 101}}}
    expect: {has: [tests-approved]}
