# Noisegate's functions for Evergreen. Add them with `include`, and configure them with the expansions whose
# names start with noisegate_: docs/evergreen.md, in Noisegate's repository, describes each.
# YAML anchors are shared between included files, so every anchor here starts with noisegate-.
functions:
  noisegate checkout:
    - command: git.get_project
      type: setup
      params:
        directory: ${noisegate_source!|src}

  # Runs the whole gate in one task.
  noisegate run:
    - &noisegate-run
      command: subprocess.exec
      params:
        binary: bash
        args:
          - &noisegate-launch ${noisegate_plugin!|src/.evergreen/noisegate}/launch.sh
          - evergreen
          - run
        include_expansions_in_env: &noisegate-expansions
          - workdir
          - requester
          - revision
          - revision_order_id
          - is_patch
          - github_commit
          - github_pr_number
          - github_head_branch
          - branch_name
          - github_org
          - github_repo
          - created_at
          - build_variant
          - task_id
          - task_name
          - execution
          - noisegate_source
          - noisegate_plugin
          - noisegate_node
          - noisegate_node_mirror
          - noisegate_path
          - noisegate_config
          - noisegate_tasks
          - noisegate_tags
          - noisegate_budget
          - noisegate_base
          - noisegate_mainline_base
          - noisegate_base_artifact
          - noisegate_patch_artifact
          - noisegate_inventory
          - noisegate_shard
          - noisegate_checkout
          - noisegate_setup
          - noisegate_distro
          - noisegate_nodes
          - noisegate_comment
          - noisegate_accept
          - noisegate_accept_label
          - noisegate_name
          - noisegate_evergreen_url
          - noisegate_github_api
          - noisegate_bucket
          - noisegate_bucket_role
          - noisegate_bucket_region
          - noisegate_node_distro
          - noisegate_node_type
          - noisegate_node_tenancy
          - noisegate_stack
          - noisegate_stack_role
          - noisegate_stack_region
          - noisegate_ssh_from
    # A failed test fails the task, and lets the commands after it run.
    - &noisegate-attach-results
      command: attach.results
      params:
        file_location: noisegate-output/test-results.json

  # Replaces `noisegate run`, so that a maintainer's label can accept the result. The token is generated after measuring.
  noisegate run and check label:
    - *noisegate-run
    - &noisegate-reading-token
      command: github.generate_token
      type: system
      params:
        expansion_name: noisegate_github_token
        permissions:
          contents: read # the branch's pushes, which prove the commit that was labelled
          pull_requests: read
    - &noisegate-accept
      command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, accept]
        include_expansions_in_env: *noisegate-expansions
        env:
          GITHUB_TOKEN: ${noisegate_github_token}
    - *noisegate-attach-results

  # Selects the base of a mainline commit: the last commit that this variant gated. Call it before `noisegate run`.
  # The functions `generate`, `build` and `fetch builds` include it.
  noisegate find base:
    - &noisegate-get-checkpoint
      command: s3.get
      type: system
      params:
        <<: &noisegate-download
          bucket: ${noisegate_bucket}
          role_arn: ${noisegate_bucket_role}
          # Evergreen does not expand this parameter. Edit it here and in nightly.yml for a bucket in another region.
          region: &noisegate-region us-east-1
        remote_file: &noisegate-checkpoint noisegate/mainline/${project_id}/${build_variant}.json
        local_file: noisegate-output/mainline/previous.json
        optional: "true"
    - &noisegate-select-base
      command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, select-base]
        include_expansions_in_env: *noisegate-expansions
    # The first write wins, so that every task of the version, and every restart, uses the same base.
    - &noisegate-put-base
      command: s3.put
      type: system
      params:
        <<: &noisegate-upload
          bucket: ${noisegate_bucket}
          role_arn: ${noisegate_bucket_role}
          region: *noisegate-region
          permissions: bucket-owner-full-control
          visibility: signed
        local_file: &noisegate-base-file noisegate-output/mainline/expansions.json
        remote_file: &noisegate-base-object noisegate/${version_id}/${build_variant}/base.json
        content_type: application/json
        display_name: Mainline base
        skip_existing: "true"
    - &noisegate-get-base
      command: s3.get
      type: system
      params:
        <<: *noisegate-download
        remote_file: *noisegate-base-object
        local_file: *noisegate-base-file
    - &noisegate-use-base
      command: expansions.update
      params:
        file: *noisegate-base-file
    - &noisegate-put-checkpoint
      command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/mainline/next.json
        remote_file: *noisegate-checkpoint
        content_type: application/json
        display_name: Mainline checkpoint
        optional: "true"

  # Adds one task for each shard, and the gate, to this variant.
  noisegate generate:
    - *noisegate-get-checkpoint
    - *noisegate-select-base
    - *noisegate-put-base
    - *noisegate-get-base
    - *noisegate-use-base
    - *noisegate-put-checkpoint
    - command: subprocess.exec
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, generate]
        include_expansions_in_env: *noisegate-expansions
    - command: generate.tasks
      params:
        files: [noisegate-output/tasks.json]

  # Links the report, the samples, the perf results and any profiles from the task's page.
  noisegate attach:
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/report.html
        remote_file: noisegate/${version_id}/${task_id}/${execution}/report.html
        content_type: text/html; charset=utf-8
        display_name: Noisegate report
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/result.json
        remote_file: noisegate/${version_id}/${task_id}/${execution}/result.json
        content_type: application/json
        display_name: Noisegate result, with every sample
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/perf.json
        remote_file: noisegate/${version_id}/${task_id}/${execution}/perf.json
        content_type: application/json
        display_name: Perf results
    # With no file to pack, this leaves no archive.
    - command: archive.targz_pack
      type: system
      params:
        target: noisegate-output/profiles.tgz
        source_dir: noisegate-output
        include: [profiles/**]
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/profiles.tgz
        remote_file: noisegate/${version_id}/${task_id}/${execution}/profiles.tgz
        content_type: application/gzip
        display_name: Profiles, for pprof and speedscope
        optional: "true"

  # Call it after measuring: a token lasts an hour, and no workload may see it.
  noisegate comment:
    - command: github.generate_token
      type: system
      params:
        expansion_name: noisegate_github_token
        permissions:
          pull_requests: write
    - command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, comment]
        include_expansions_in_env: *noisegate-expansions
        env:
          GITHUB_TOKEN: ${noisegate_github_token}

  # For a compile task: builds both sides once, for the tasks of its variant that call `noisegate fetch builds`.
  noisegate build:
    - *noisegate-get-checkpoint
    - *noisegate-select-base
    - *noisegate-put-base
    - *noisegate-get-base
    - *noisegate-use-base
    - *noisegate-put-checkpoint
    - command: subprocess.exec
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, build]
        include_expansions_in_env: *noisegate-expansions
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/builds/base.tar
        remote_file: &noisegate-base-build noisegate/${version_id}/${build_variant}/builds/base.tar
        content_type: application/x-tar
        display_name: The base's build
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/builds/patch.tar
        remote_file: &noisegate-patch-build noisegate/${version_id}/${build_variant}/builds/patch.tar
        content_type: application/x-tar
        display_name: The patch's build

  noisegate fetch builds:
    - *noisegate-get-checkpoint
    - *noisegate-select-base
    - *noisegate-put-base
    - *noisegate-get-base
    - *noisegate-use-base
    - *noisegate-put-checkpoint
    - command: s3.get
      type: system
      params:
        <<: *noisegate-download
        remote_file: *noisegate-base-build
        local_file: noisegate-output/builds/base.tar
    - command: s3.get
      type: system
      params:
        <<: *noisegate-download
        remote_file: *noisegate-patch-build
        local_file: noisegate-output/builds/patch.tar
    - command: expansions.update
      params:
        updates:
          - { key: noisegate_base_artifact, value: noisegate-output/builds/base.tar }
          - { key: noisegate_patch_artifact, value: noisegate-output/builds/patch.tar }

  # Nodes from Evergreen, which terminates them with the task. This host is the driver.
  noisegate create hosts:
    - command: subprocess.exec
      type: setup
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, request-hosts]
        include_expansions_in_env: *noisegate-expansions
    - command: expansions.update
      params:
        file: noisegate-output/hosts/expansions.json
    - command: host.create
      type: system
      params:
        num_hosts: ${noisegate_host_count}
        distro: ${noisegate_node_distro}
        instance_type: ${noisegate_node_type}
        tenancy: ${noisegate_node_tenancy}
        userdata_file: ${workdir}/noisegate-output/hosts/user-data
        scope: task
    - command: host.list
      type: system
      params:
        num_hosts: ${noisegate_host_count}
        wait: true
        timeout_seconds: 1200
        path: noisegate-output/hosts/list.json
    - command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, await-hosts]
        include_expansions_in_env: *noisegate-expansions
    - &noisegate-use-inventory
      command: expansions.update
      params:
        updates:
          - { key: noisegate_inventory, value: noisegate-output/inventory.json }

  # A tuned cluster, driver included, from Noisegate's stack. Only these two functions get the AWS credentials.
  noisegate start cluster:
    - &noisegate-assume-role
      command: ec2.assume_role
      type: system
      params:
        role_arn: ${noisegate_stack_role}
        duration_seconds: 3600
    - command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, start-cluster]
        include_expansions_in_env: *noisegate-expansions
        env: &noisegate-credentials
          AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID}
          AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY}
          AWS_SESSION_TOKEN: ${AWS_SESSION_TOKEN}
          AWS_REGION: ${noisegate_stack_region!|us-east-1}
    - *noisegate-use-inventory

  noisegate stop cluster:
    - *noisegate-assume-role
    - command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, stop-cluster]
        include_expansions_in_env: *noisegate-expansions
        env: *noisegate-credentials

  # The rest are called by generated tasks.
  noisegate measure shard:
    - command: subprocess.exec
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, measure]
        include_expansions_in_env: *noisegate-expansions
    - *noisegate-attach-results
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/result.json
        remote_file: noisegate/${version_id}/shards/${task_name}.json
        content_type: application/json
        display_name: This shard's samples
    - command: archive.targz_pack
      type: system
      params:
        target: noisegate-output/logs.tgz
        source_dir: noisegate-output
        include: [logs/**, result.json]
    - command: s3.put
      type: system
      params:
        <<: *noisegate-upload
        local_file: noisegate-output/logs.tgz
        remote_file: noisegate/${version_id}/${task_id}/${execution}/logs.tgz
        content_type: application/gzip
        display_name: Logs of the builds and trials

  noisegate fetch shard:
    # The gate says which shard has no result, and fails.
    - command: s3.get
      type: system
      params:
        <<: *noisegate-download
        remote_file: noisegate/${version_id}/shards/${noisegate_shard_task}.json
        local_file: noisegate-output/shards/${noisegate_shard_task}.json
        optional: "true"

  noisegate gate:
    - &noisegate-gate
      command: subprocess.exec
      params:
        binary: bash
        args: [*noisegate-launch, evergreen, gate]
        include_expansions_in_env: *noisegate-expansions
    - *noisegate-attach-results

  noisegate gate and check label:
    - *noisegate-gate
    - *noisegate-reading-token
    - *noisegate-accept
    - *noisegate-attach-results
