teams: {example/core: [core-signer, member]}
steps:
  - open: {files: {src/a.c: v0}}
  - comment: {by: core-signer, body: "+1"}
  - reload: {replace: {"core-signer, second-signer": "\"@example/core\""}}
    expect: {has: [core-approved], announce: []}
  - comment: {by: member, body: "+1"}
  - reload: {replace: {"\"@example/core\"": "member"}}
    expect: {has: [core-approved]}
  - reload: {replace: {"[member]": "[\"@example/others\"]"}}
    expect: {has: [core-pending], says: [would not be accepted now]}
  - reload: {replace: {"\"@example/others\"": member}}
    expect: {has: [core-pending]}
