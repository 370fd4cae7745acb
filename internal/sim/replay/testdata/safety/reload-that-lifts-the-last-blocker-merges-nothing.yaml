steps:
  - reload: {replace: {"[gpu-signer]}": "[gpu-signer], paths: [src/]}"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - finish: success
  - comment: {by: core-signer, body: "+1"}
    expect: {has: [gpu-pending]}
  - reload: {replace: {", paths: [src/]}": "}"}}
    expect: {state: open, check: pending, lacks: [gpu-pending], says: [merges nothing]}
  - comment: {by: author, body: status}
    expect: {state: open}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
