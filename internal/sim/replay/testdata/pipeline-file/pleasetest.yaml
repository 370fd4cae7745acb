repositories: [example/project]
style: github
merge: {automatic: true}
rules: {test_on_push: false}
testers: [tester]
override_reasons: [ib-failure]
accept_ib_failures: true
pipeline_file: {path: .pleasetest.yaml, tags: [large]}
categories:
  core: {signers: [core-signer], paths: [src/]}
  ci: {signers: [ci-signer, second-ci-signer], paths: [.pleasetest.yaml, ci/], approved_by_tests: true}
gpus:
  nvidia_h100: sm_90
  amd_mi300x: gfx942
secrets:
  DEPLOY_KEY: {env: DEPLOY_KEY, pull_requests: true}
integration_builds:
  - {branch: main}
pipeline: default
pipelines:
  default:
    stages:
      on-server: make
      kernels: {gpu: true, run: make gpu-test}
  checks:
    stages:
      server-lint: make lint
