steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: Let me look.}
  - {edit: {step: 1, by: tester, body: "+1"}, deliver: never, expect: {has: [core-pending]}}
  - comment: {by: second-signer, body: Me too.}
  - {edit: {step: 3, body: "+1"}, deliver: never, expect: {has: [core-approved]}}
  - {edit: {step: 3, by: tester, body: "-1"}, deliver: never, expect: {has: [core-approved]}}
  - comment: {by: gpu-signer, body: hold}
  - {edit: {step: 6, by: tester, body: Fine.}, deliver: never, expect: {has: [hold]}}
  - {edit: {step: 6, body: Fine now.}, deliver: never, expect: {lacks: [hold]}}
  - delete: {step: 3, by: tester}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {state: merged}
