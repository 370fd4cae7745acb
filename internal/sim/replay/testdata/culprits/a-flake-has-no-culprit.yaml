# The test fails only in the second integration build.
base_files: {tests/S.find: "true", tests/S.sort: 'test -z "$PLEASETEST_IB" || test ! -e b'}
steps:
  - ib: {}
  - land: {number: 11, files: {a: x}}
  - land: {number: 12, files: {b: x}}
  - ib: {}
    expect: {culprits: {S.sort: none}}
