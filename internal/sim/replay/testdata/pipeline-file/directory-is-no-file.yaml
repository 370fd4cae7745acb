steps:
  - open: {files: {.pleasetest.yaml/default.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n"}}
  - comment: {by: tester, body: please test}
    expect: {has: [tests-rejected], says: [".pleasetest.yaml:1:1: the path is a directory"]}
