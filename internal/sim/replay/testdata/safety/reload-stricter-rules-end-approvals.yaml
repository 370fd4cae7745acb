author: core-signer
steps:
  - reload: {replace: {"test_on_push: false": "test_on_push: false, forbid_self_signing: false"}}
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
    expect: {has: [core-approved]}
  - reload: {replace: {"forbid_self_signing: false": "reviews_sign: true"}}
    expect: {has: [core-pending]}
  - review: {by: second-signer, state: approve}
    expect: {has: [core-approved]}
  - reload: {replace: {"reviews_sign: true": "reviews_sign: false"}}
    expect: {has: [core-pending]}
