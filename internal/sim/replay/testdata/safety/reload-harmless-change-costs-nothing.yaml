steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: gpu-signer, body: hold}
  - comment: {by: core-signer, body: "+1"}
  - reload:
      replace:
        "testers: [tester]": "testers: [tester, another-tester]"
        "core-signer, second-signer": "third-signer, core-signer"
        "paths: [src/, kernels/]": "paths: [src/, kernels/, include/]"
        "      build: make\n": |2
                build: {run: make, timeout: 2h}
                lint: {run: make lint, optional: true}
                manual: {run: make docs, when: {paths: [docs/]}}
                more-kernels: {gpu: true, run: make more}
    expect: {run: null, announce: [], has: [core-approved, tests-approved], never_says: [sign again, does not cover]}
  - restart: {}
  - comment: {by: gpu-signer, body: unhold}
    expect: {state: merged, run: null}
