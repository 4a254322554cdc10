# One compile task, then one generated task for each cluster, then the gate.
include:
  - filename: .evergreen/noisegate/functions.yml

tasks:
  - name: compile
    commands:
      - func: noisegate checkout
      - func: noisegate build
  - name: noisegate
    depends_on:
      - name: compile
    commands:
      - func: noisegate checkout
      - func: noisegate generate
        vars:
          noisegate_setup: noisegate fetch builds
          noisegate_comment: "true"

buildvariants:
  - name: perf
    display_name: Performance gate
    run_on: [ubuntu2204-large]
    batchtime: 0
    expansions:
      noisegate_bucket: example-perf-results
      noisegate_bucket_role: arn:aws:iam::123456789012:role/evergreen-perf-results
      # For clusters on hosts of their own, add one of these pairs:
      # noisegate_nodes: host.create
      # noisegate_node_distro: ubuntu2204-large
      # noisegate_nodes: stack
      # noisegate_stack_role: arn:aws:iam::123456789012:role/evergreen-noisegate
    tasks:
      - name: compile
      - name: noisegate
