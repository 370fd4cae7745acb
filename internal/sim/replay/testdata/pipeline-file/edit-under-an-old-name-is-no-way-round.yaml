base_files: {src/old.yaml: &file "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make test\n"}
steps:
  - open: {files: {src/old.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n"}}
  - land: {number: 7, files: {src/old.yaml: null, .pleasetest.yaml: *file}}
  - comment: {by: tester, body: please test}
    expect: {has: [tests-rejected], says: ["do not merge"]}
