author: developer
base_files:
  test.sh: |
    #!/bin/sh
    cat results/*
  results/sort: "[ RUN      ] S.sort\n[       OK ] S.sort (0 ms)\n"
  results/find: "[ RUN      ] S.find\n[       OK ] S.find (0 ms)\n"
steps:
  - land: {number: 12, files: {results/find: "[ RUN      ] S.find\nfind.cc:3: Failure\nnot found\n[  FAILED  ] S.find (0 ms)\n"}}
  - ib: {}
    expect: {run: null, gpu_jobs: []}
  - open: {files: {results/sort: "[ RUN      ] S.sort\nsort.cc:3: Failure\nunsorted\n[  FAILED  ] S.sort (0 ms)\n"}}
    expect: {run: {}, has: [tests-rejected], triage: {cpu: {S.sort: new, S.find: also-in-ib}}}
  - restart: {}
  - comment: {by: developer, body: please retest}
    expect: {run: null, announce: [result], has: [tests-rejected]}
  - land: {number: 13, author: developer, files: {results/find: null}}
  - comment: {by: developer, body: enable gpu}
  - push: {files: {results/sort: "[ RUN      ] S.sort\n[       OK ] S.sort (1 ms)\n"}}
    expect: {has: [tests-approved], gpu_jobs: [nvidia_h100], never_says: [no runner]}
  - review: {by: maintainer, state: approve}
    expect: {state: merged}
