steps:
  - ib: {results: {amd_mi300x: {sort: Segmentation fault in sort}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - finish: {result: failure, results: {amd_mi300x: {sort: Segmentation fault in sort}}}
    expect: {has: [tests-approved, tests-ib-failure], says: [Accepted automatically], never_says: [ignore tests-rejected]}
  - comment: {by: maintainer, body: retest}
    expect: {gpu_jobs: [amd_mi300x], has: [tests-started], lacks: [tests-ib-failure]}
  - finish: {result: failure, results: {amd_mi300x: {sort: out of memory}}}
    expect: {triage: {amd_mi300x: {sort: new}}, has: [tests-rejected], says: [fails in the IB too]}
