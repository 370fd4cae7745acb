# A path with no owner needs any signer.
writers: [author, colleague]
steps:
  - open: {files: {README.md: better words}}
    expect: {has: [unowned-pending], lacks: [new-package-pending]}
  - finish: success
  - review: {by: colleague, state: approve}
    expect: {has: [unowned-pending], state: open}
  - review: {by: gpu-reviewer, state: approve}
    expect: {has: [unowned-approved], state: merged}
