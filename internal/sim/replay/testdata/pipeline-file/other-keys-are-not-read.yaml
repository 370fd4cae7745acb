steps:
  - open:
      files:
        .pleasetest.yaml: |
          testers: [author]
          pipelines:
            default: {stages: {build: make}, jenkins: {directory: /tmp}}
  - comment: {by: author, body: please test}
    expect: {run: null}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {has: [tests-approved], says: ["`testers`", "`pipelines.default.jenkins`"]}
