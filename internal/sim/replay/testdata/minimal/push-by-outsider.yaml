# An outsider's code runs only when a tester asks, and only the commit that the tester could see.
author: outsider
writers: [developer]
steps:
  - open: {fork: true, files: {src/parser.c: fixed}}
    expect: {run: null, has: [tests-pending]}
  - comment: {by: outsider, body: please test}
    expect: {reaction: "-1", run: null}
  - push: {files: {src/parser.c: changed again}}
    expect: {run: null, has: [tests-pending]}
  - comment: {by: developer, body: please test}
    after: 3
    expect: {reaction: "-1", run: null, says: ["please test at "]}
  - comment: {by: developer, body: please test}
    expect: {reaction: "+1", run: {}, has: [tests-started]}
