steps:
  - ib: {numbers: {build: {time: 10.5}}}
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: enable gpu}
  - comment: {by: maintainer, body: please test}
  - finish: {result: success, numbers: {build: {time: 20, memory: 9000}}}
    expect: {has: [tests-approved], says: [Over the threshold, cc @timekeeper, "9000, **not compared**"]}
  - draft: {}
  - comment: {by: maintainer, body: please test}
  - finish: {result: success, numbers: {build: {time: 20}}}
    expect: {says: [Over the threshold], never_says: ["@timekeeper"]}
