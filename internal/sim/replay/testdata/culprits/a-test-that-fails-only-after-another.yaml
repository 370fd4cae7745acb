base_files: {tests/S.find: "true", tests/S.sort: "test ! -e litter"}
steps:
  - ib: {}
  - land: {number: 11, files: {a: x}}
  - land: {number: 12, files: {tests/S.find: "touch litter"}}
  - land: {number: 13, files: {b: x}}
  - ib: {}
    expect: {culprits: {S.sort: 12}}
