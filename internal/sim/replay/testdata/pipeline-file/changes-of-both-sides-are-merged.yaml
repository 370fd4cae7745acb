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
  - open: {files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: make\n      unit: make test\n      docs: make html\n      install: make install\n      ours: make ours\n"}}
  - land: {number: 7, files: {.pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      theirs: make theirs\n      build: make\n      unit: make test\n      docs: make html\n      install: make install\n"}}
  - comment: {by: tester, body: please test}
    expect: {says: ["`ours`", "`theirs`"]}
  - finish: success
    expect: {says: ["This pull request changes `.pleasetest.yaml`"], never_says: [drops]}
  - comment: {by: ci-signer, body: "+1"}
    expect: {state: merged}
