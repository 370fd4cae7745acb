steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: tester, body: please test}
  - comment: {by: core-signer, body: "+1"}
  - {edit: {step: 1, body: "please test\n\nFor the parser."}, deliver: never, expect: {run: null}}
  - push: {files: {src/a.c: v1}}
  - {edit: {step: 2, body: "+1\n\nWell done."}, deliver: never, expect: {has: [core-pending]}}
