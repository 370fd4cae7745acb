steps:
  - open: {files: {src/a.c: changed}}
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make test\n"}}
  - comment: {by: tester, body: please test}
    expect: {has: [tests-started], says: ["`unit`"]}
