# Measures a patch and gives one verdict. Make the job `gate` the required check. See docs/workflows.md.
# Only `build` and `measure` run the patch's code, and they can only read the repository.
name: Noisegate

on:
  workflow_call:
    inputs:
      name:
        description: Names the check run, the comment and the artifacts. Give each call in one workflow its own
        type: string
        default: ${{ github.workflow }}
      config:
        description: The config file, where it is not noisegate.yml at the repository's root
        type: string
      tasks:
        description: Measure only these tasks, separated by newlines or commas
        type: string
      tags:
        description: Measure only the tasks with these tags
        type: string
      budget:
        description: The maximum time that a shard spends measuring. Overrides the config's `budget`
        type: string
      ref:
        description: In a manual run, the branch, tag or full commit to measure
        type: string
      base:
        description: A ref or commit to measure against, in place of the one that the event gives
        type: string
      accept-label:
        description: The label with which a maintainer accepts a result
        type: string
        default: "noisegate: accept"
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
        description: The label of an ephemeral runner, for forks and for the jobs that run none of the patch's code
        type: string
        default: ubuntu-latest
      build-runs-on:
        description: The label of a runner that builds both sides once, in a job of its own
        type: string
      base-artifact:
        description: An artifact of this run to use in place of building the base
        type: string
      patch-artifact:
        description: An artifact of this run to use in place of building the patch
        type: string
      role:
        description: The stack's role. With it, each shard is measured on its own EC2 cluster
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
        description: That App's private key. Only the jobs `start` and `stop` get it
      runner-token:
        description: A token in place of the App. Only the jobs `start` and `stop` get it
      build-secrets:
        description: Variables for the build command, one NAME=value per line. Only the job `build` gets them
    outputs:
      verdict:
        description: "`pass`, `regression`, `inconclusive` or `error`, as measured"
        value: ${{ jobs.gate.outputs.verdict }}
      accepted:
        description: "`true` if a maintainer's label accepted the result"
        value: ${{ jobs.gate.outputs.accepted }}

# A job without `permissions` inherits the caller's. GitHub rejects a workflow in which any job, even a skipped one, asks
# for more than the caller grants, so naming `id-token` here would require it of callers that do not use AWS.

# A new push or base branch cancels the pull request's run. A label or another edit waits for it, and reuses its result.
concurrency:
  group: noisegate-gate-${{ inputs.name }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: >-
    ${{ github.event.action != 'labeled' && github.event.action != 'unlabeled' &&
    (github.event.action != 'edited' || github.event.changes.base != null) }}

jobs:
  # GitHub gives self-hosted runners only to a called workflow of the caller's owner or enterprise. Elsewhere a job would
  # stay queued while its cluster is billed. In a generated copy, and on Enterprise Server, this job is always skipped.
  runner-access:
    if: >-
      github.event.pull_request.state != 'closed' &&
      !startsWith('OWNER/noisegate', format('{0}/', github.repository_owner)) && !endsWith(github.api_url, '/api/v3') &&
      (inputs.role != '' || !startsWith(inputs.runs-on, 'ubuntu-') || !startsWith(inputs.hosted-runs-on, 'ubuntu-') ||
      inputs.build-runs-on != '' && !startsWith(inputs.build-runs-on, 'ubuntu-'))
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo '::error::A workflow of another owner cannot use your self-hosted runners or EC2 drivers. Run "noisegate update-workflows" in your repository, and commit the result.'
          exit 1

  plan:
    needs: runner-access
    # Labels and edits also trigger on a closed pull request.
    if: "!cancelled() && github.event.pull_request.state != 'closed'"
    runs-on: ${{ needs.runner-access.result == 'failure' && 'ubuntu-latest' || inputs.hosted-runs-on }}
    timeout-minutes: 30
    permissions:
      contents: read
      actions: read # to find an earlier result of the same commit
      checks: read # to find the last commit in the merge queue that passed
    outputs:
      commit: ${{ steps.plan.outputs.commit }}
      base: ${{ steps.plan.outputs.base }}
      clusters: ${{ steps.plan.outputs.clusters }}
      matrix: ${{ steps.plan.outputs.matrix }}
      trusted: ${{ steps.plan.outputs.trusted }}
      earlier-run: ${{ steps.plan.outputs.earlier-run }}
      reuse-marker: ${{ steps.plan.outputs.reuse-marker }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.ref }}
          fetch-depth: 0
          submodules: ${{ inputs.submodules }}
          persist-credentials: false
      - id: plan
        uses: OWNER/noisegate@v0
        with:
          command: plan
          name: ${{ inputs.name }}
          config: ${{ inputs.config }}
          tasks: ${{ inputs.tasks }}
          tags: ${{ inputs.tags }}
          ref: ${{ inputs.ref }}
          base: ${{ inputs.base }}
          budget: ${{ inputs.budget }}
          # Only asks for the price. This job cannot assume the role.
          role: ${{ inputs.role }}

  build:
    needs: [runner-access, plan]
    if: >-
      !cancelled() && needs.runner-access.result == 'skipped' && needs.plan.result == 'success' &&
      inputs.build-runs-on != '' && needs.plan.outputs.clusters != ''
    runs-on: ${{ needs.plan.outputs.trusted == 'true' && inputs.build-runs-on || inputs.hosted-runs-on }}
    permissions:
      contents: read
    outputs:
      built: ${{ steps.build.outputs.built }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.commit }}
          fetch-depth: 0
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          persist-credentials: false
      # The checkout fetches the LFS objects of one commit, and later steps have no credentials.
      - name: Fetch the base's LFS objects
        if: inputs.lfs
        env:
          BASE: ${{ needs.plan.outputs.base }}
          TOKEN: ${{ github.token }}
        run: |
          credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
          GIT_CONFIG_VALUE_0="Authorization: Basic $credentials" git lfs fetch origin "$BASE"
      - if: hashFiles('.github/actions/noisegate-setup/action.y*ml') != ''
        uses: ./.github/actions/noisegate-setup
      - id: cache
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/cache/repo-*/builds
          key: noisegate-base-${{ needs.plan.outputs.base }}
          restore-keys: noisegate-base-${{ needs.plan.outputs.base }}-
      - id: build
        uses: OWNER/noisegate@v0
        env:
          NOISEGATE_CACHE: ${{ runner.temp }}/cache
        with:
          command: build
          token: ""
          config: ${{ inputs.config }}
          base: ${{ needs.plan.outputs.base }}
          build-secrets: ${{ needs.plan.outputs.trusted == 'true' && secrets.build-secrets || '' }}
          artifacts: ${{ runner.temp }}/sides
          result: ${{ runner.temp }}/build.json
      # A manual run writes to the cache of its workflow's branch, which the named ref must not fill.
      - if: >-
          inputs.ref == '' && steps.build.outputs.cache-key != '' &&
          !endsWith(steps.cache.outputs.cache-matched-key, steps.build.outputs.cache-key)
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/cache/repo-*/builds
          key: noisegate-base-${{ needs.plan.outputs.base }}-${{ steps.build.outputs.cache-key }}
      - if: steps.build.outputs.built == 'true'
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.base
          path: ${{ runner.temp }}/sides/base.tar
          retention-days: 3
          overwrite: true
      - if: steps.build.outputs.built == 'true'
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.patch
          path: ${{ runner.temp }}/sides/patch.tar
          retention-days: 3
          overwrite: true
      - if: steps.build.outputs.built == 'false'
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.build
          path: ${{ runner.temp }}/build.json
          overwrite: true

  start:
    needs: [runner-access, plan, build]
    if: >-
      !cancelled() && needs.runner-access.result == 'skipped' && needs.plan.result == 'success' &&
      inputs.role != '' && needs.plan.outputs.trusted == 'true' && needs.plan.outputs.clusters != '' &&
      (inputs.build-runs-on == '' || needs.build.result == 'success' && needs.build.outputs.built == 'true')
    runs-on: ${{ inputs.hosted-runs-on }}
    outputs:
      matrix: ${{ steps.start.outputs.matrix }}
      attempt: ${{ steps.start.outputs.attempt }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.commit }}
          fetch-depth: 0
          persist-credentials: false
      - id: start
        uses: OWNER/noisegate@v0
        with:
          command: start
          name: ${{ inputs.name }}
          config: ${{ inputs.config }}
          budget: ${{ inputs.budget }}
          base: ${{ needs.plan.outputs.base }}
          clusters: ${{ needs.plan.outputs.clusters }}
          role: ${{ inputs.role }}
          region: ${{ inputs.region }}
          stack: ${{ inputs.stack }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.app-private-key }}
          runner-token: ${{ secrets.runner-token }}

  measure:
    name: measure ${{ matrix.cluster }}
    needs: [runner-access, plan, build, start]
    if: >-
      !cancelled() && needs.runner-access.result == 'skipped' && needs.plan.result == 'success' &&
      needs.plan.outputs.clusters != '' &&
      (inputs.build-runs-on == '' || needs.build.result == 'success' && needs.build.outputs.built == 'true') &&
      (needs.start.result == 'success' || needs.start.result == 'skipped')
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.start.result == 'success' && needs.start.outputs.matrix || needs.plan.result == 'success' && needs.plan.outputs.matrix || '[]') }}
    # The runners of an earlier attempt no longer exist, and GitHub would wait a day for them.
    runs-on: >-
      ${{ needs.start.outputs.attempt == github.run_attempt && matrix.label ||
      needs.start.result == 'skipped' && needs.plan.outputs.trusted == 'true' && inputs.runs-on ||
      inputs.hosted-runs-on }}
    # A cluster has a deadline of its own, which may be past GitHub's default of six hours.
    timeout-minutes: ${{ matrix.label && 1440 || 360 }}
    # Only `abandon` ever joins this group.
    concurrency:
      group: ${{ matrix.label || format('noisegate-measure-{0}-{1}-{2}', github.run_id, inputs.name, strategy.job-index) }}
    permissions:
      contents: read
    env:
      NOISEGATE_BASE_ARTIFACT: ${{ inputs.base-artifact || inputs.build-runs-on && format('noisegate.{0}.base', inputs.name) || '' }}
      NOISEGATE_PATCH_ARTIFACT: ${{ inputs.patch-artifact || inputs.build-runs-on && format('noisegate.{0}.patch', inputs.name) || '' }}
    steps:
      - name: Require a live cluster
        if: needs.start.result == 'success' && needs.start.outputs.attempt != github.run_attempt
        run: |
          echo '::error::This cluster ended with the attempt that started it. Choose "Re-run all jobs".'
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.commit }}
          fetch-depth: 0
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          persist-credentials: false
      # The checkout fetches the LFS objects of one commit, and later steps have no credentials.
      - name: Fetch the base's LFS objects
        if: inputs.lfs
        env:
          BASE: ${{ needs.plan.outputs.base }}
          TOKEN: ${{ github.token }}
        run: |
          credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
          GIT_CONFIG_VALUE_0="Authorization: Basic $credentials" git lfs fetch origin "$BASE"
      - if: hashFiles('.github/actions/noisegate-setup/action.y*ml') != ''
        uses: ./.github/actions/noisegate-setup
      - id: base
        if: env.NOISEGATE_BASE_ARTIFACT != ''
        uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: ${{ env.NOISEGATE_BASE_ARTIFACT }}
          path: ${{ runner.temp }}/base
      - id: patch
        if: env.NOISEGATE_PATCH_ARTIFACT != ''
        uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: ${{ env.NOISEGATE_PATCH_ARTIFACT }}
          path: ${{ runner.temp }}/patch
      - uses: OWNER/noisegate@v0
        with:
          command: measure
          token: ""
          shard: ${{ matrix.cluster }}
          config: ${{ inputs.config }}
          tasks: ${{ inputs.tasks }}
          tags: ${{ inputs.tags }}
          budget: ${{ inputs.budget }}
          base: ${{ needs.plan.outputs.base }}
          base-artifact: ${{ steps.base.outputs.download-path }}
          patch-artifact: ${{ steps.patch.outputs.download-path }}
          result: ${{ runner.temp }}/shard.json
          logs: ${{ runner.temp }}/logs
      - uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.shard.${{ matrix.cluster }}
          path: ${{ runner.temp }}/shard.json
          overwrite: true
      - uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        # The verdict does not depend on them.
        continue-on-error: true
        with:
          name: noisegate.${{ inputs.name }}.logs.${{ matrix.cluster }}
          path: ${{ runner.temp }}/logs
          retention-days: 14
          overwrite: true

  # A driver can die after `start` has seen it online, and GitHub would keep its job queued for a day.
  watch:
    needs: start
    if: "!cancelled() && needs.start.result == 'success' && needs.start.outputs.attempt == github.run_attempt"
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 30
    permissions:
      actions: read # to see whether each measuring job has begun
    outputs:
      lost: ${{ steps.watch.outputs.lost }}
    steps:
      - id: watch
        uses: OWNER/noisegate@v0
        with:
          command: watch
          labels: ${{ join(fromJSON(needs.start.outputs.matrix).*.label, ',') }}

  # Joining a job's concurrency group cancels that job alone, and needs no permissions. The API can cancel only a whole run.
  abandon:
    needs: watch
    if: "!cancelled() && needs.watch.result == 'success' && needs.watch.outputs.lost != ''"
    strategy:
      fail-fast: false
      matrix:
        label: ${{ fromJSON(needs.watch.result == 'success' && needs.watch.outputs.lost || '["none"]') }}
    concurrency:
      group: ${{ matrix.label }}
      cancel-in-progress: true
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo '::error::A driver was lost before it took its measuring job. Choose "Re-run all jobs".'
          exit 1

  stop:
    needs: [start, measure]
    if: always() && needs.start.result != 'skipped' && inputs.role != ''
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 45
    outputs:
      cost: ${{ steps.stop.outputs.cost }}
    steps:
      - id: stop
        uses: OWNER/noisegate@v0
        with:
          command: stop
          name: ${{ inputs.name }}
          role: ${{ inputs.role }}
          region: ${{ inputs.region }}
          stack: ${{ inputs.stack }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.app-private-key }}
          runner-token: ${{ secrets.runner-token }}

  gate:
    # GitHub counts a skipped job as passed, so the job has the required check's name only when it runs.
    name: ${{ github.event.pull_request.state != 'closed' && 'gate' || 'closed' }}
    needs: [runner-access, plan, build, start, measure, abandon, stop]
    if: always() && github.event.pull_request.state != 'closed'
    runs-on: ${{ needs.runner-access.result == 'failure' && 'ubuntu-latest' || inputs.hosted-runs-on }}
    timeout-minutes: 60
    permissions:
      contents: read
      actions: read # to prove which commit a label was put on, and to fetch an earlier result
      checks: write # the check run
      pull-requests: write # the comment
    outputs:
      verdict: ${{ steps.gate.outputs.verdict }}
      accepted: ${{ steps.gate.outputs.accepted }}
    steps:
      - if: needs.plan.outputs.earlier-run == ''
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.commit || inputs.ref }}
          fetch-depth: 0
          submodules: ${{ inputs.submodules }}
          persist-credentials: false
      - if: needs.plan.outputs.clusters != ''
        uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        # The gate names whatever is missing.
        continue-on-error: true
        with:
          pattern: noisegate.${{ inputs.name }}.${{ needs.build.outputs.built == 'false' && 'build' || 'shard.*' }}
          path: ${{ runner.temp }}/shards
      - if: needs.plan.outputs.earlier-run != ''
        uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: noisegate.${{ inputs.name }}.result
          run-id: ${{ needs.plan.outputs.earlier-run }}
          github-token: ${{ github.token }}
          path: ${{ runner.temp }}/verdict
      - id: gate
        # Without this, a step that was skipped on cancelling could leave the job green.
        if: always()
        uses: OWNER/noisegate@v0
        with:
          command: ${{ needs.plan.outputs.earlier-run && 'publish' || 'gate' }}
          name: ${{ inputs.name }}
          config: ${{ inputs.config }}
          tasks: ${{ inputs.tasks }}
          tags: ${{ inputs.tags }}
          accept-label: ${{ inputs.accept-label }}
          base: ${{ needs.plan.outputs.base || inputs.base }}
          earlier-run: ${{ needs.plan.outputs.earlier-run }}
          cost: ${{ needs.stop.result == 'success' && needs.stop.outputs.cost || '' }}
          results: ${{ runner.temp }}/shards
          result: ${{ runner.temp }}/verdict/result.json
          html: ${{ runner.temp }}/noisegate.${{ inputs.name }}.html
          pprof: ${{ runner.temp }}/profiles
          link-report: true
          # A failed `stop` job fails the workflow itself, and does not affect the verdict.
          jobs: |
            runner-access=${{ needs.runner-access.result }}
            plan=${{ needs.plan.result }}
            build=${{ needs.build.result }}
            start=${{ needs.start.result }}
            measure=${{ needs.measure.result }}
            abandon=${{ needs.abandon.result }}
      - if: always()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.result
          path: ${{ runner.temp }}/verdict/result.json
          overwrite: true
      # Its name records the pull request and base branch of the result, which GitHub does not keep for a run.
      - if: always() && needs.plan.outputs.reuse-marker != ''
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: ${{ needs.plan.outputs.reuse-marker }}
          path: ${{ runner.temp }}/verdict/result.json
          overwrite: true
      - if: always()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        # The verdict does not depend on it.
        continue-on-error: true
        with:
          name: noisegate.${{ inputs.name }}.html
          path: ${{ runner.temp }}/noisegate.${{ inputs.name }}.html
          # Unzipped, it opens in the browser.
          archive: false
          overwrite: true
      - if: always() && steps.gate.outputs.verdict == 'regression'
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        # The verdict does not depend on them.
        continue-on-error: true
        with:
          name: noisegate.${{ inputs.name }}.profiles
          path: ${{ runner.temp }}/profiles
          if-no-files-found: ignore
          overwrite: true
