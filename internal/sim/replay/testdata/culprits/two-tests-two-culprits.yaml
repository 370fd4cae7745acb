base_files: {tests/S.find: "true", tests/S.sort: "true"}
steps:
  - ib: {}
  - land: {number: 11, files: {tests/S.find: "false"}}
  - land: {number: 12, files: {a: x}}
  - land: {number: 13, files: {b: x}}
  - restart: {}
  - land: {number: 14, files: {tests/S.sort: "false"}}
  - ib: {}
    expect: {culprits: {S.find: 11, S.sort: 14}}
