repositories: [example/project]
style: github
merge: {automatic: true}
rules: {test_on_push: false}
testers: [tester]
override_reasons: [flaky]
targets: {archs: [arm64]}
categories:
  core: {signers: [signer], paths: [src/]}
  docs: {signers: [writer], paths: [docs/], approved_by_tests: true}
gpus:
  nvidia_h100: sm_90
  amd_mi300x: gfx942
optional_tests: [slow]
pipelines:
  default:
    stages:
      build: make
      lint: make lint
      unit: {needs: build, run: make test}
      kernels: {needs: build, gpu: true, run: make gpu-test}
      tensor: {needs: build, gpu: nvidia, when: {enabled: slow}, run: make tensor-test}
      neon: {when: {archs: arm64}, run: make neon}
      html: {optional: true, run: make html}
