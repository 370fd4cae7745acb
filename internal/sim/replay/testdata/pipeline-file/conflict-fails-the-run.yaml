base_files:
  .pleasetest.yaml: |
    pipelines:
      default:
        stages:
          build: make
          unit: make test
          docs: make html
          install: make install
steps:
  - open: {files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make ours\n      docs: make html\n      install: make install\n"}}
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make theirs\n      docs: make html\n      install: make install\n"}}
  - comment: {by: tester, body: please test}
    expect: {has: [tests-rejected], says: ["do not merge", "Resolve the conflict"]}
