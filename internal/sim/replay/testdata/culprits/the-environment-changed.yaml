# The test passes only in the server's first run, whatever the commit.
base_files: {tests/S.find: "true", tests/S.sort: 'test "$PLEASETEST_RUN" = 1'}
steps:
  - ib: {}
  - land: {number: 11, files: {a: x}}
  - land: {number: 12, files: {b: x}}
  - ib: {}
    expect: {culprits: {S.sort: environment}}
