steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - reload: {replace: {"[src/, kernels/]": "[scr/, kernels/]"}}
  - reload: {replace: {"[scr/, kernels/]": "[src/, kernels/]"}}
    expect: {has: [core-approved]}
  - reload: {replace: {"[src/, kernels/]": "[scr/, kernels/]"}}
  - push: {files: {src/a.c: v1}}
  - reload: {replace: {"[scr/, kernels/]": "[src/, kernels/]"}}
    expect: {has: [core-pending]}
