# A tester's push starts the tests and cancels the older run.
author: outsider
writers: [developer]
steps:
  - open: {files: {src/parser.c: fixed}}
  - comment: {by: developer, body: please test}
    expect: {run: {}}
  - push: {by: developer, files: {src/parser.c: tidied}}
    expect: {run: {}, abort: false, has: [tests-started]}
  - finish: {result: success, step: 1}
    expect: {has: [tests-started], announce: []}
  - finish: failure
    expect: {has: [tests-rejected], announce: [result], check: failure}
