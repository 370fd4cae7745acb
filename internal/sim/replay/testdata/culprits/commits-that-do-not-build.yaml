base_files: {tests/S.find: "true", tests/S.sort: "true"}
steps:
  - ib: {}
  - land: {number: 11, files: {a: x}}
  - land: {number: 12, files: {syntax-error: x, tests/S.find: "false"}}
  - land: {number: 13, files: {syntax-error: null}}
  - land: {number: 14, files: {tests/S.sort: "false"}}
  - land: {number: 15, files: {b: x}}
  - ib: {}
    expect: {culprits: {S.sort: 14, S.find: undecided}}
