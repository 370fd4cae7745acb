steps:
  - reload: {replace: {"kernels: {gpu: true,": "kernels: {gpu: nvidia,"}}
  - open: {files: {.pleasetest.yaml: "pipelines: {default: {stages: {own: {gpu: amd}}}}"}}
  - comment: {by: tester, body: please test own on amd}
    expect: {says: ['.pleasetest.yaml:1:32: stage "own" has nothing to run']}
