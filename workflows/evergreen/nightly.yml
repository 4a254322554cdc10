# Noisegate's functions for a nightly run. Include this file after functions.yml. docs/nightly.md, in Noisegate's
# repository, describes them. Only the first and the last get credentials, and neither runs a workload.
functions:
  noisegate fetch history:
    - &noisegate-nightly-assume-role
      command: ec2.assume_role
      type: system
      params:
        role_arn: ${noisegate_history_role}
    - command: subprocess.exec
      type: system
      params:
        binary: bash
        args:
          - &noisegate-nightly-launch ${noisegate_plugin!|src/.evergreen/noisegate}/launch.sh
          - evergreen
          - fetch-history
        include_expansions_in_env: &noisegate-nightly-expansions
          - workdir
          - requester
          - revision
          - is_patch
          - github_commit
          - github_org
          - github_repo
          - created_at
          - build_variant
          - task_id
          - task_name
          - execution
          - noisegate_source
          - noisegate_node
          - noisegate_node_mirror
          - noisegate_path
          - noisegate_config
          - noisegate_tasks
          - noisegate_tags
          - noisegate_budget
          - noisegate_base
          - noisegate_inventory
          - noisegate_shard
          - noisegate_bucket_region
          - noisegate_github_api
        env: &noisegate-nightly-credentials
          AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID}
          AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY}
          AWS_SESSION_TOKEN: ${AWS_SESSION_TOKEN}
          AWS_REGION: ${noisegate_stack_region!|us-east-1}

  noisegate nightly:
    - command: subprocess.exec
      params:
        binary: bash
        args: [*noisegate-nightly-launch, evergreen, nightly]
        include_expansions_in_env: *noisegate-nightly-expansions

  # Call it just before `noisegate publish history`, to have that keep a GitHub issue for each alert.
  noisegate issues:
    - command: github.generate_token
      type: system
      params:
        expansion_name: noisegate_issues_token
        permissions:
          issues: write

  noisegate publish history:
    - *noisegate-nightly-assume-role
    - command: subprocess.exec
      type: system
      params:
        binary: bash
        args: [*noisegate-nightly-launch, evergreen, history]
        include_expansions_in_env: *noisegate-nightly-expansions
        env:
          <<: *noisegate-nightly-credentials
          GITHUB_TOKEN: ${noisegate_issues_token}
    - command: attach.results
      params:
        file_location: noisegate-output/test-results.json
    - command: s3.put
      type: system
      params:
        bucket: ${noisegate_bucket}
        role_arn: ${noisegate_bucket_role}
        region: us-east-1 # Evergreen does not expand this parameter
        permissions: bucket-owner-full-control
        visibility: signed
        local_file: noisegate-output/dashboard.html
        remote_file: noisegate/${version_id}/${task_id}/${execution}/dashboard.html
        content_type: text/html; charset=utf-8
        display_name: Noisegate dashboard
