author: developer
base_files:
  tests/S.find: "true"
  # It fails beside the file `race`, and in the first attempt of an integration build. A retry goes to the other runner.
  tests/S.sort: |
    echo lost a race
    test ! -e race && test "${PLEASETEST_IB:+ib}-$PLEASETEST_RUNNER" != ib-nvidia_h100-a
steps:
  - ib: {}
  - open: {files: {README: x}}
  - comment: {by: developer, body: enable gpu}
  - comment: {by: maintainer, body: "quarantine `S.sort` until 2026-02-01 because it races"}
  - push: {files: {tests/S.sort: "echo corrupted heap; false"}}
    expect: {has: [tests-rejected], triage: {nvidia_h100: {S.sort: new}}, says: [whose quarantine does not cover this failure]}
  - push: {files: {tests/S.sort: "case $PLEASETEST_RUNNER in *-a) echo corrupted heap;; *) echo lost a race;; esac; false"}}
    expect: {has: [tests-rejected], says: [an earlier attempt of a job failed in another way]}
  - push: {files: {tests/S.sort: "true", tests/S.find: "echo not found; test $PLEASETEST_RUNNER != nvidia_h100-a"}}
    expect: {has: [tests-approved], says: [Passed only on a retry, "failed: `S.find`"]}
