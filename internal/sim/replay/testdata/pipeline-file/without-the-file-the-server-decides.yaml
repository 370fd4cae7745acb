steps:
  - open: {files: {src/a.c: changed}}
  - comment: {by: tester, body: please test}
    expect: {says: ["`on-server`"]}
  - finish: success
    expect: {never_says: [.pleasetest.yaml]}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
