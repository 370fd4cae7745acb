# A project that works as CMS does with cms-bot, cut down to a few categories.
# The logins name roles, and the commands are a sketch of a CMSSW build.
bot: cmsbuild

repositories:
  cms-sw/cmssw:
    precheck: code-checks
    require_precheck: false
    branches:
      master:
        release: CMSSW_15_1_X
        arch: el8_amd64_gcc12
        milestone: CMSSW_15_1_X
        release_managers: [release-manager]
        require_precheck: true
      CMSSW_15_1_X:
        retarget: master
      CMSSW_15_0_X:
        release: CMSSW_15_0_X
        arch: el8_amd64_gcc12
        milestone: CMSSW_15_0_X
        release_managers: [release-manager]
      CMSSW_13_1_X:
        release: CMSSW_13_1_X
        arch: el8_amd64_gcc12
        milestone: CMSSW_13_1_X
        release_managers: [release-manager]
        closed: true
      "**": {}

  cms-sw/cmsdist:
    owners:
      - {paths: "**", categories: externals}
    branches:
      IB/CMSSW_15_1_X/master:
        release: CMSSW_15_1_X
        arch: el8_amd64_gcc12
        milestone: CMSSW_15_1_X
        release_managers: [release-manager]
      "re:IB/CMSSW_.+": {}

# Everything below holds for both repositories.

testers: [tester, hold-manager, issue-tracker, coordinator]
hold_managers: [hold-manager]
issue_trackers: [issue-tracker, coordinator]
watchers:
  watcher: [RecoTracker/]

release_category: orp
categories:
  core:
    signers: [core-signer, core-signer-2, multi-signer]
    paths: [FWCore/Framework, FWCore/Utilities, DataFormats/Common]
  reconstruction:
    signers: [reco-signer]
    paths: [RecoTracker/TkSeeding, RecoTracker/PixelSeeding, RecoMuon/MuonSeed, DataFormats/TrackReco]
  heterogeneous:
    signers: [gpu-signer]
    paths: [HeterogeneousCore/AlpakaCore, HeterogeneousCore/CUDACore, RecoTracker/PixelSeeding]
  dqm:
    signers: [multi-signer]
    paths: [DQMServices/Core, DQM/SiStripMonitor]
  operations:
    approved_by_tests: true
    paths: [Configuration/StandardSequences]
  externals:
    signers: [externals-signer]
  orp:
    signers: [coordinator]

path_labels:
  trk: ['re:DQM/SiStripMonitor']
  changes-dataformats: ['re:.+/src/classes_def.*\.xml$']

types:
  exclusive:
    bug-fix: [bug, bugfix]
    new-feature: [feature, idea, new-idea]
  additive:
    - documentation: [doc]
    - hlt-integration: [hlt-int]
    - changes-dataformats: [dataformat, dataformats, change-dataformat, change-dataformats, changes-dataformat]
    - performance-improvements: [performance, improvements]
    - evolution: [evo]
    - [root, ngt]
    - [btv, castor, csc, ctpps, dt, ecal, egamma, gem, hcal, hgcal, jetmet]
    - [l1t, lumi, mtd, muon, pf, proton, rpc, tau, tracking, trk]

opt_out:
  title_prefixes: [Build CMSSW_]
  description_markers: ["<cmsbot></cmsbot>"]
linkable_owners: [cms-sw, cms-data, cms-externals]
limits: {commits_warn: 150, commits_refuse: 240, files_warn: 1500, files_refuse: 3001}
merge: {wait_for_companions: false}

targets:
  releases:
    - CMSSW_15_1_X
    - CMSSW_15_1_ROOT6_X
    - CMSSW_15_1_CLANG_X
    - CMSSW_15_0_X
    - CMSSW_15_0_ROOT6_X
    - CMSSW_15_0_CLANG_X
    - CMSSW_14_0_7
  archs: [el8_amd64_gcc12, el9_amd64_gcc14, el8_aarch64_gcc12, el9_aarch64_gcc13]

gpus:
  nvidia_h100: sm_90
  nvidia_l40s: sm_89
  nvidia_t4: {arch: sm_75, on_demand: true}
  amd_mi300x: gfx942
  amd_w7900: gfx1100

optional_tests:
  - gpu: [HeterogeneousTest/]
  - [threading, high_stats, nano, rntuple, hlt_p2_integration, hlt_p2_timing, profiling, multi_microarchs]
override_reasons: [manual-override, ib-failure, external-failure]
ignorable_checks:
  names: &checks [build-warnings, clang-warnings]
  variable: IGNORE_BOT_TESTS

integration_builds:
  - repository: cms-sw/cmssw
    branch: master
    with: {cms-sw/cmsdist: IB/CMSSW_15_1_X/master}
    schedule: "0 11,23 * * *"
    time_zone: Europe/Zurich
    tag: true
    open_issue: true
comparisons:
  - {numbers: "peak memory *", increase: 90, decrease: 90, mention: [core-signer]}

pipeline: tests
pipelines:
  # To keep CMS's Jenkins jobs, replace the stages as below. cms-bot signs in on Jenkins's own port with
  # this header, whose value is a user's name, and with no API token.
  #   jenkins:
  #     url: http://localhost:8080/jenkins
  #     header: {name: OIDC_CLAIM_CERN_UPN, file: /etc/pleasetest/jenkins.user}
  #     jobs: {test: ib-schedule-pr-tests}
  tests:
    stages:
      build:
        run: scram build -j "$(nproc)"
        build: true
        artifacts: [lib, bin, test, python]
        timeout: 4h
      unit-tests:
        needs: build
        run: scram build runtests
        timeout: 2h
      gpu-tests:
        needs: build
        gpu: true
        run: USER_UNIT_TESTS=gpu scram build runtests
        timeout: 2h
  code-checks:
    stages:
      code-checks: scram build code-checks code-format && git diff --exit-code

x-workflows: &workflows
  list: true
  pattern: '[0-9]+(\.[0-9]+)?|[A-Za-z][\w-]*'
  hint: workflows separated by commas, such as 4.53,limited
x-options: &options
  spaces: true
  pattern: "-[\\w.,/'= -]+"
  hint: command-line options, such as -n 10
  suffixes: [threading, gpu, high_stats, nano, rntuple, input]

parameters:
  - {keys: [enable, enable_test, enable_tests], sets: enable}
  - {keys: [gpu, gpus, gpu_flavor, gpu_flavors, gpu_type, gpu_types], sets: gpus}
  - {keys: [pull_request, pull_requests], sets: with}
  - {keys: [release, arch, architecture, architectures, release/arch], sets: target}
  - {keys: [workflow, workflows, relval, relvals], sets: workflows}
  - keys: [workflow, workflows, relval, relvals]
    variable: MATRIX_EXTRAS
    <<: *workflows
    sorted: true
    suffixes: [threading, gpu, high_stats, nano, rntuple]
    suffix_required: true
  - keys: [workflow_profiling, workflows_profiling, relval_profiling, relvals_profiling]
    variable: PROFILING_WORKFLOWS
    <<: *workflows
  - keys:
      - [workflow_opt, workflow_opts, workflow_option, workflow_options]
      - [workflows_opt, workflows_opts, workflows_option, workflows_options]
      - [relval_opt, relval_opts, relval_option, relval_options]
      - [relvals_opt, relvals_opts, relvals_option, relvals_options]
    variable: EXTRA_MATRIX_ARGS
    <<: *options
  - keys:
      - [workflow_command_opt, workflow_command_opts, workflow_command_option, workflow_command_options]
      - [workflows_command_opt, workflows_command_opts, workflows_command_option, workflows_command_options]
      - [relval_command_opt, relval_command_opts, relval_command_option, relval_command_options]
      - [relvals_command_opt, relvals_command_opts, relvals_command_option, relvals_command_options]
    variable: EXTRA_MATRIX_COMMAND_ARGS
    <<: *options
  - keys: [full, full_cmssw]
    variable: BUILD_FULL_CMSSW
    choices: [true, false]
    using: {full cmssw: true}
  - keys: [addpkg, cms-addpkg]
    variable: EXTRA_CMSSW_PACKAGES
    list: true
    sorted: true
    pattern: '[A-Za-z]\w*(/\w+)?'
    hint: packages or subsystems separated by commas, such as FWCore/Utilities,RecoTracker
    using: [addpkg, cms-addpkg]
  - {keys: disable_poison, variable: DISABLE_POISON, choices: [true, false]}
  - {keys: use_ib_tag, variable: USE_IB_TAG, choices: [true, false]}
  - {keys: dry_run, variable: DRY_RUN, choices: [true, false]}
  - {keys: build_verbose, variable: BUILD_VERBOSE, choices: [true, false]}
  - {keys: baseline, variable: USE_BASELINE, choices: [self, default]}
  - keys: set_env
    variable: CMSBOT_SET_ENV
    list: true
    pattern: '[A-Z][A-Z0-9_]*'
    hint: variable names in upper case, separated by commas
  - {keys: [skip_test, skip_tests], variable: SKIP_TESTS, list: true, choices: [static, header]}
  - keys: [jenkins_node, jenkins_slave]
    variable: RUN_ON_SLAVE
    spaces: true
    pattern: '[\w(!][\w.&|!() -]*'
    hint: a node label expression, such as gpu && amd64
  - {keys: [ignore_test, ignore_tests], variable: IGNORE_BOT_TESTS, choices: *checks, upper_case: true}
  - keys: container
    variable: DOCKER_IMGAGE # spelt as the Jenkins jobs spell it
    pattern: '\w[\w.-]*/\w[\w.-]*(:\w[\w.-]*)?'
    hint: owner/image or owner/image:tag
