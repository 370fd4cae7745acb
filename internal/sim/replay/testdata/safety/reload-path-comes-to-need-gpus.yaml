steps:
  - reload: {replace: {"test_on_push: false": "test_on_push: false, require_enabled_tests: false"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - reload: {replace: {"  gpu: [kernels/]": "  gpu: [kernels/, src/]"}}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: open, says: ["does not cover `kernels`"]}
