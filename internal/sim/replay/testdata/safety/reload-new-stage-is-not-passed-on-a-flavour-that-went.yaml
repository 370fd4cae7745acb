steps:
  - open: {files: {kernels/a.cu: v0}}
  - comment: {by: tester, body: enable amd_mi300x}
  - comment: {by: tester, body: please test}
  - finish: success
  - reload: {replace: {amd_mi300x: amd_mi325x, "      build: make\n": "      build: make\n      races: {gpu: true, run: make races}\n"}}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, says: [has no flavour for]}
