# Only a lead can have a pull request reverted, and only once it is merged.
steps:
  - open: {files: {src/parser.c: fixed}}
  - comment: {by: maintainer, body: revert}
    expect: {reaction: "-1", says: [Only a pull request that has been merged can be reverted.]}
  - button: {by: maintainer, state: merged}
  - comment: {by: author, body: revert}
    expect: {reaction: "-1", never_says: [reverts this one]}
  - comment: {by: maintainer, body: revert this later please}
    expect: {reaction: none}
  - comment: {by: maintainer, body: please revert}
    expect: {reaction: "+1", state: merged, says: [reverts this one]}
