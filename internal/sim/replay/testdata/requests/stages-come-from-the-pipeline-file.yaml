steps:
  - reload: {replace: {"testers:": "pipeline_file: .pleasetest.yaml\ntesters:"}}
  - open:
      files:
        .pleasetest.yaml: |
          pipelines:
            default:
              stages:
                compile: make
                asan: {needs: compile, matrix: {CXX: [gcc, clang]}, shards: 2, run: make asan}
                style: make style
  - comment: {by: tester, body: please test unit}
    expect: {reaction: "-1", says: ["It has `compile`, `asan`, `style`."]}
  - comment: {by: tester, body: please test ASan}
    expect: {reaction: "+1", says: ["`compile`"], never_says: ["`style`:"]}
  - finish: failure
    expect: {says: ["Partial tests (`asan`) failed"]}
  - comment: {by: tester, body: retest asan}
  - finish: success
    expect: {says: ["Partial tests (`asan`) passed", "5 jobs"], has: [tests-pending]}
  - push: {files: {.pleasetest.yaml: "pipelines: ["}}
  - comment: {by: tester, body: please test asan}
    expect: {says: [".pleasetest.yaml:1:"], has: [tests-pending]}
