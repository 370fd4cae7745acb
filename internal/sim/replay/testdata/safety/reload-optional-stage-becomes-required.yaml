steps:
  - reload:
      replace:
        "      build: make\n": "      build: make\n      style: {run: make style, optional: yes}\n"
        "gpu: true,": "gpu: true, optional: true,"
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: please test}
  - finish: {result: failure, results: {amd_mi300x: {fit: out of memory}}}
    expect: {has: [tests-approved]}
  - reload: {replace: {", optional: yes": ""}}
    expect: {never_says: [does not cover]}
  - reload: {replace: {" optional: true,": ""}}
    expect: {says: ["does not cover `kernels`"]}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open}
