repositories: [example/project]
categories:
  core: {signers: [maintainer], paths: [src/]}
gpus: {amd_mi300x: gfx942, nvidia_h100: sm_90}
pipelines:
  default:
    stages:
      build: make
      test: {needs: build, gpu: true, run: make check, reports: [junit.xml]}
integration_builds:
  - {repository: example/project, branch: main, schedule: "0 3 * * *"}
accept_ib_failures: true
comparisons:
  - {numbers: memory, increase: 10%, fail: true}
  - {numbers: time, increase: 5, mention: [timekeeper]}
