steps:
  - ib: {results: {amd_mi300x: {sort: Segmentation fault in sort, scan: null}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - finish: {result: failure, results: {amd_mi300x: {sort: Segmentation fault in sort, scan: out of memory}}}
    expect: {triage: {amd_mi300x: {sort: also-in-ib, scan: new}}, says: ["`retest`"]}
  - ib: {results: {amd_mi300x: {sort: null, scan: null}}}
  - comment: {by: maintainer, body: retest}
  - finish: {result: failure, results: {amd_mi300x: {sort: Segmentation fault in sort, scan: out of memory}}}
    expect:
      triage: {amd_mi300x: {sort: also-in-ib, scan: new}}
      has: [tests-rejected]
      says: [fixed in a later IB, "`please test` would take in the fix"]
      never_says: ["`retest`"]
  - comment: {by: maintainer, body: please test}
  - finish: {result: success}
    expect: {has: [tests-approved], lacks: [tests-ib-failure]}
