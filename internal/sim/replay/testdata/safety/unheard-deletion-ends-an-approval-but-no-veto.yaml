steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: gpu-signer, body: hold}
  - {delete: {step: 2, by: tester}, deliver: never, expect: {has: [hold, core-approved]}}
  - {delete: {step: 1}, deliver: never, expect: {has: [hold, core-pending], says: [edited or deleted]}}
  - comment: {by: core-signer, body: "-1"}
  - {delete: {step: 5, by: tester}, deliver: never, expect: {has: [core-rejected]}}
