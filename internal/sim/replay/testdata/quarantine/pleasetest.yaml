style: github
repositories: [example/project]
merge: {automatic: true}
testers: [developer]
categories:
  core: {signers: [maintainer], paths: ["**"]}
gpus: {nvidia_h100: sm_90}
integration_builds:
  - {branch: main}
pipelines:
  default:
    stages:
      # Each file in tests/ is the script of one test, and prints its error.
      test:
        gpu: true
        retries: 1
        artifacts: [out]
        run: |
          status=0
          touch out
          for test in ${PLEASETEST_TESTS:-$(ls tests)}; do
            echo "[ RUN      ] $test"
            if error=$(sh "tests/$test"); then
              echo "[       OK ] $test (0 ms)"
            else
              printf '%s.cc:3: Failure\n%s\n[  FAILED  ] %s (0 ms)\n' "$test" "$error" "$test"
              status=1
            fi
          done
          exit $status
      package:
        needs: test
        run: test -e out && test ! -e bad-package
