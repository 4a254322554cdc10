# Measures a branch beside a reference commit, adds it to the history, and keeps an issue for each alert.
# See docs/nightly.md. Only `measure` runs the workloads, and it can only read the repository.
name: Noisegate nightly

on:
  workflow_call:
    inputs:
      name:
        description: Names the artifacts. Give each call in one workflow its own
        type: string
        default: ${{ github.workflow }}
      config:
        description: The config file, where it is not noisegate.yml at the repository's root
        type: string
      tags:
        description: Measure only the tasks with these tags
        type: string
      budget:
        description: The maximum time that each run spends measuring. Overrides the config's `budget`
        type: string
      store:
        description: Where the history is kept, in place of the config's
        type: string
      issues:
        description: Whether to keep an issue for each alert
        type: boolean
        default: true
      submodules:
        description: As for actions/checkout
        type: string
        default: "false"
      lfs:
        description: As for actions/checkout
        type: boolean
        default: false
      runs-on:
        description: The label of the runner that measures, where there is no `role`
        type: string
        default: ubuntu-latest
      hosted-runs-on:
        description: The label of a runner for the jobs that run no workload
        type: string
        default: ubuntu-latest
      shard:
        description: One cluster, or `driver` for the tasks that have none. Each has a history of its own
        type: string
      role:
        description: The stack's role. With it, `shard` is measured on an EC2 cluster
        type: string
      history-role:
        description: The stack's role for the history, where the store is its bucket
        type: string
      region:
        description: The stack's region
        type: string
      stack:
        description: The stack's name
        type: string
        default: Noisegate
      app-id:
        description: The id of a GitHub App that may administer this repository's runners
        type: string
    secrets:
      app-private-key:
        description: That App's private key. Only the jobs `prepare` and `stop` get it
      runner-token:
        description: A token in place of the App. Only the jobs `prepare` and `stop` get it

# A job without `permissions` inherits the caller's. GitHub rejects a workflow in which any job, even a skipped one, asks
# for more than the caller grants, so naming `id-token` or `actions` here would require them of callers that do not use AWS.

concurrency:
  group: noisegate-nightly-${{ inputs.name }}

jobs:
  # GitHub gives self-hosted runners only to a called workflow of the caller's owner or enterprise. Elsewhere a job would
  # stay queued while its cluster is billed. In a generated copy, and on Enterprise Server, this job is always skipped.
  runner-access:
    if: >-
      !startsWith('OWNER/noisegate', format('{0}/', github.repository_owner)) && !endsWith(github.api_url, '/api/v3') &&
      (inputs.role != '' || !startsWith(inputs.runs-on, 'ubuntu-') || !startsWith(inputs.hosted-runs-on, 'ubuntu-'))
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo '::error::A workflow of another owner cannot use your self-hosted runners or EC2 drivers. Run "noisegate update-workflows" in your repository, and commit the result.'
          exit 1

  prepare:
    needs: runner-access
    if: "!cancelled() && needs.runner-access.result == 'skipped'"
    runs-on: ${{ inputs.hosted-runs-on }}
    outputs:
      label: ${{ steps.start.outputs.label }}
      attempt: ${{ steps.start.outputs.attempt }}
    steps:
      - name: Keep other branches out of the history
        if: >-
          github.event_name != 'schedule' && inputs.store == '' &&
          github.ref != format('refs/heads/{0}', github.event.repository.default_branch)
        run: |
          echo '::error::Only the default branch enters the default history. For another, give the input "store".'
          exit 1
      - name: Require a shard on EC2
        if: inputs.role != '' && inputs.shard == ''
        run: |
          echo '::error::With "role", give the input "shard": a cluster, or "driver" for the tasks that have none.'
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/noisegate@v0
        with:
          command: fetch-history
          config: ${{ inputs.config }}
          store: ${{ inputs.store }}
          shard: ${{ inputs.shard }}
          role: ${{ inputs.history-role }}
          region: ${{ inputs.region }}
          snapshot: ${{ runner.temp }}/history
      - uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.history
          path: ${{ runner.temp }}/history
          retention-days: 3
          overwrite: true
      - id: start
        if: inputs.role != ''
        uses: OWNER/noisegate@v0
        with:
          command: start
          name: ${{ inputs.name }}
          config: ${{ inputs.config }}
          budget: ${{ inputs.budget }}
          base: HEAD
          clusters: ${{ inputs.shard }}
          role: ${{ inputs.role }}
          region: ${{ inputs.region }}
          stack: ${{ inputs.stack }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.app-private-key }}
          runner-token: ${{ secrets.runner-token }}

  measure:
    needs: prepare
    if: "!cancelled() && needs.prepare.result == 'success'"
    # The runner of an earlier attempt no longer exists, and GitHub would wait a day for it.
    runs-on: >-
      ${{ inputs.role == '' && inputs.runs-on ||
      needs.prepare.outputs.attempt == github.run_attempt && needs.prepare.outputs.label ||
      inputs.hosted-runs-on }}
    # A cluster has a deadline of its own, which may be past GitHub's default of six hours.
    timeout-minutes: ${{ inputs.role && 1440 || 360 }}
    # Only `abandon` ever joins this group.
    concurrency:
      group: ${{ needs.prepare.outputs.label || format('noisegate-measure-{0}-{1}', github.run_id, inputs.name) }}
    permissions:
      contents: read
    steps:
      - name: Require a live cluster
        if: inputs.role != '' && needs.prepare.outputs.attempt != github.run_attempt
        run: |
          echo '::error::This cluster ended with the attempt that started it. Choose "Re-run all jobs".'
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          persist-credentials: false
      # Older commits are measured too, and later steps have no credentials.
      - name: Fetch the LFS objects of older commits
        if: inputs.lfs
        env:
          TOKEN: ${{ github.token }}
        run: |
          credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
          GIT_CONFIG_VALUE_0="Authorization: Basic $credentials" git lfs fetch --all origin HEAD
      - if: hashFiles('.github/actions/noisegate-setup/action.y*ml') != ''
        uses: ./.github/actions/noisegate-setup
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: noisegate.${{ inputs.name }}.history
          path: ${{ runner.temp }}/history
      - uses: OWNER/noisegate@v0
        with:
          command: nightly
          token: ""
          config: ${{ inputs.config }}
          tags: ${{ inputs.tags }}
          budget: ${{ inputs.budget }}
          shard: ${{ inputs.shard }}
          store: ${{ runner.temp }}/history
          outbox: ${{ runner.temp }}/outbox
      - if: always()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.outbox
          path: ${{ runner.temp }}/outbox
          overwrite: true

  # A driver can die after `prepare` has seen it online, and GitHub would keep its job queued for a day.
  watch:
    needs: prepare
    if: "!cancelled() && needs.prepare.result == 'success' && needs.prepare.outputs.attempt == github.run_attempt"
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 30
    outputs:
      lost: ${{ steps.watch.outputs.lost }}
    steps:
      - id: watch
        uses: OWNER/noisegate@v0
        with:
          command: watch
          labels: ${{ needs.prepare.outputs.label }}

  # Joining a job's concurrency group cancels that job alone, and needs no permissions.
  abandon:
    needs: [prepare, watch]
    if: "!cancelled() && needs.watch.result == 'success' && needs.watch.outputs.lost != ''"
    concurrency:
      group: ${{ needs.prepare.outputs.label }}
      cancel-in-progress: true
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo '::error::The driver was lost before it took its measuring job. Choose "Re-run all jobs".'
          exit 1

  stop:
    needs: [prepare, measure]
    if: always() && needs.prepare.result != 'skipped' && inputs.role != ''
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 45
    steps:
      - uses: OWNER/noisegate@v0
        with:
          command: stop
          name: ${{ inputs.name }}
          role: ${{ inputs.role }}
          region: ${{ inputs.region }}
          stack: ${{ inputs.stack }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.app-private-key }}
          runner-token: ${{ secrets.runner-token }}

  publish:
    needs: [prepare, measure, abandon]
    # A run that failed is kept too.
    if: "!cancelled() && needs.prepare.result == 'success' && needs.abandon.result != 'failure'"
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: noisegate.${{ inputs.name }}.outbox
          path: ${{ runner.temp }}/outbox
      - uses: OWNER/noisegate@v0
        with:
          command: history
          config: ${{ inputs.config }}
          store: ${{ inputs.store }}
          shard: ${{ inputs.shard }}
          role: ${{ inputs.history-role }}
          region: ${{ inputs.region }}
          issues: ${{ inputs.issues }}
          outbox: ${{ runner.temp }}/outbox
          dashboard: ${{ runner.temp }}/dashboard/index.html
      - uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.dashboard
          path: ${{ runner.temp }}/dashboard
          overwrite: true
