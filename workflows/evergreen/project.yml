# The gate in one task. Name the variant in the project's GitHub pull request and merge queue definitions, then
# require the status evergreen/noisegate.
include:
  - filename: .evergreen/noisegate/functions.yml

tasks:
  - name: noisegate
    must_have_test_results: true
    commands:
      - func: noisegate checkout
      - func: noisegate run

buildvariants:
  - name: noisegate
    display_name: Performance gate
    run_on: [ubuntu2204-large] # a Linux distro of yours that has the project's toolchain
    batchtime: 0
    # Evergreen skips mainline commits that land together, so a mainline task fails until it has a safe base.
    # Turn on the project setting "Run Every Mainline Commit" and uncomment this, or call `noisegate find base`.
    # expansions:
    #   noisegate_mainline_base: parent
    tasks:
      - name: noisegate
        create_check_run:
          path_to_outputs: noisegate-output/check-run.json
