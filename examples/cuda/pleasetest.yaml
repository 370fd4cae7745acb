# One build on a machine without a GPU feeds a test on each flavour.
# Put saxpy.cu and build.sh in the repository, then comment "enable gpu" and "please test".
repositories: [example/project]

categories:
  core: {signers: [maintainer], paths: ["**"]}

gpus:
  nvidia_h100: sm_90

pipelines:
  default:
    stages:
      build: {run: sh build.sh, artifacts: [build/], timeout: 10m}
      kernel: {needs: build, gpu: nvidia, run: build/saxpy, timeout: 5m}
