# A small project: reviews sign, pushes start the tests, and the bot merges.
repositories: [example/project]
style: github
merge: {automatic: true, method: squash}

categories:
  core: {signers: [maintainer], paths: [src/, include/]}
  gpu: {signers: [gpu-reviewer], paths: [kernels/, "**/*.cu"]}

gpus:
  nvidia_h100: sm_90
optional_tests:
  gpu: [kernels/, "**/*.cu"] # these paths enable it, and so does "enable gpu"

pipelines:
  default:
    stages:
      build: {run: make, artifacts: [build/]}
      test: {needs: build, run: make test}
      gpu: {needs: build, gpu: true, run: make gpu-test}
