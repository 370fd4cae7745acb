base_files: {ci/real.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n"}
steps:
  - open: {files: {src/a.c: changed}}
  - push: {files: {.pleasetest.yaml: ci/real.yaml}, modes: {.pleasetest.yaml: "120000"}}
  - comment: {by: tester, body: please test}
    expect: {has: [tests-rejected], says: [".pleasetest.yaml:1:1: the path is, or leads through, a symbolic link"]}
