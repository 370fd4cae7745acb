steps:
  - ib: {results: {amd_mi300x: {sort: Segmentation fault in sort}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - ib: {results: {amd_mi300x: {sort: null}}}
    expect: {run: null, gpu_jobs: [], triage: {}, has: [tests-started]}
  - finish: {result: failure, results: {amd_mi300x: {sort: Segmentation fault in sort}}}
    expect:
      triage: {amd_mi300x: {sort: also-in-ib}}
      says: [That is this run's base, "`please test` would take in the fix"]
