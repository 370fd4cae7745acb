steps:
  - ib: {results: {amd_mi300x: {sort: Segmentation fault in sort}}}
  - ib: {results: {amd_mi300x: {sort: null}}}
  - ib: {results: {amd_mi300x: {sort: Segmentation fault in sort}}}
  - ib: {results: {amd_mi300x: {sort: null}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - finish: {result: failure, results: {amd_mi300x: {sort: Segmentation fault in sort}}}
    expect:
      triage: {amd_mi300x: {sort: flaky}}
      has: [tests-rejected]
      says: [not accepted automatically, ignore tests-rejected with ib-failure]
