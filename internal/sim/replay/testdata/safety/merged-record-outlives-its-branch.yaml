steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - comment: {by: tester, body: please test}
  - finish: success
  - reload: {replace: {"testers:": "branches: {other: {}}\ntesters:", "{branch: main}": "{branch: other}"}}
  - comment: {by: author, body: thanks}
    expect: {has: [core-approved]}
