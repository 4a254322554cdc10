# A nightly run of the mainline. Set `history.store` in noisegate.yml to s3://BUCKET, and the expansions
# noisegate_history_role, noisegate_bucket and noisegate_bucket_role.
include:
  - filename: .evergreen/noisegate/functions.yml
  - filename: .evergreen/noisegate/nightly.yml

tasks:
  - name: noisegate-nightly
    patchable: false
    stepback: false # `noisegate bisect` finds the commit, and older commits must not enter the history late
    must_have_test_results: true
    commands:
      - func: noisegate checkout
      - func: noisegate fetch history
      - func: noisegate nightly
      - func: noisegate issues
      - func: noisegate publish history

buildvariants:
  - name: noisegate-nightly
    display_name: Nightly performance
    run_on: [ubuntu2204-large] # a Linux distro of yours that has the project's toolchain
    cron: 17 3 * * *
    tasks:
      - name: noisegate-nightly
