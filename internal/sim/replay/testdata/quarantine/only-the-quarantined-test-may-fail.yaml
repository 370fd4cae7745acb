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
  - push: {files: {race: x}}
    expect: {has: [tests-rejected], triage: {nvidia_h100: {S.sort: flaky}}}
  - comment: {by: developer, body: "quarantine `S.sort` until 2026-02-01 because it races"}
    expect: {reaction: "-1"}
  - comment: {by: maintainer, body: "quarantine `S.sort` until 2026-02-01 because it races"}
    expect: {reaction: "+1", has: [tests-rejected]}
  - comment: {by: developer, body: please retest}
    expect: {has: [tests-approved], says: ["**quarantined** by `maintainer`", "`package`: passed"]}
  - push: {files: {tests/S.find: "echo not found; false"}}
    expect: {has: [tests-rejected], triage: {nvidia_h100: {S.sort: flaky, S.find: new}}}
  # The trials of a later stage get past the quarantined failure too.
  - push: {files: {tests/S.find: "true", bad-package: x}}
    expect: {has: [tests-rejected], says: ["`package` fails 2 of 2 with this PR"]}
  - push: {files: {bad-package: null}}
    expect: {has: [tests-approved]}
  - review: {by: maintainer, state: approve}
    expect: {state: merged}
