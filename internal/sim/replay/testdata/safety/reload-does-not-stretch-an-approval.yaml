steps:
  - reload: {replace: {"[gpu-signer]}": "[gpu-signer], paths: [lib/]}"}}
  - open: {files: {src/a.c: v0, lib/b.c: v0}}
  - comment: {by: core-signer, body: "+1"}
    expect: {has: [core-approved, gpu-pending]}
  - reload: {replace: {", paths: [lib/]}": "}", "[src/, kernels/]": "[src/, lib/, kernels/]"}}
    expect: {has: [core-pending], says: [lib/b.c]}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {state: open}
