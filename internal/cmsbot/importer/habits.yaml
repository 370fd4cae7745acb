# What follows is in cms-bot's code, and so the same for every project.
style: classic
limits: {commits_warn: 150, commits_refuse: 240, files_warn: 1500, files_refuse: 3001}
opt_out:
  title_prefixes: [Build CMSSW_]
  description_markers: ["<cmsbot></cmsbot>"]
ignorable_checks:
  names: &checks [build-warnings, clang-warnings]
  variable: IGNORE_BOT_TESTS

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
