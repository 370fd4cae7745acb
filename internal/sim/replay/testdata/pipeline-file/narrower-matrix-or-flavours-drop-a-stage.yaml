base_files:
  .pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: {run: make, matrix: {CXX: [gcc, clang]}}\n      unit: {run: make test, shards: 2}\n      kernels: {run: make gpu, gpu: true}\n"
steps:
  - open:
      files:
        .pleasetest.yaml: "pipelines:\n  default:\n    stages:\n      build: {run: make, matrix: {CXX: [gcc]}}\n      unit: {run: make test, shards: 3}\n      kernels: {run: make gpu, gpu: nvidia}\n"
  - comment: {by: tester, body: enable gpu}
  - comment: {by: tester, body: please test}
    expect: {gpu_jobs: [nvidia_h100]}
  - finish: success
    expect: {says: ["drops 2 required stages", "`build`, `kernels`."]}
