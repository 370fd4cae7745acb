steps:
  - ib: {results: {amd_mi300x: {sort: null}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - ib: {results: {amd_mi300x: {sort: Segmentation fault in sort}}}
  - finish: {result: failure, results: {amd_mi300x: {sort: Segmentation fault in sort}}}
    expect: {triage: {amd_mi300x: {sort: new}}, has: [tests-rejected], never_says: [take in the fix]}
