base_files: {tests/S.find: "true", tests/S.sort: "true"}
steps:
  - ib: {}
    expect: {culprits: {}}
  - land: {number: 11, files: {a: x}}
  - land: {number: 12, files: {tests/S.sort: "false"}}
  - land: {number: 13, files: {b: x}}
  - land: {number: 14, files: {c: x}}
  - ib: {}
    expect: {culprits: {S.sort: 12}, run: null, gpu_jobs: []}
  - land: {number: 15, files: {d: x}}
  - ib: {}
    expect: {culprits: {}}
