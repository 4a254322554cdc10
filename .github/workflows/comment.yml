# Posts the verdict of a run whose own token was read-only: a fork's or Dependabot's. Call it on `workflow_run`.
# It checks nothing out, and reads the result as untrusted data. See docs/workflows.md.
name: Comment

on:
  workflow_call:
    inputs:
      name:
        description: The gate's `name`, where its caller sets one
        type: string
        default: ${{ github.event.workflow.name }}
      accept-label:
        description: The label with which a maintainer accepts a result
        type: string
        default: "noisegate: accept"
      hosted-runs-on:
        description: The label of the runner
        type: string
        default: ubuntu-latest

permissions: {}

jobs:
  # GitHub gives self-hosted runners only to a called workflow of the caller's owner or enterprise. Elsewhere a job would
  # stay queued. In a generated copy, and on Enterprise Server, this job is always skipped.
  runner-access:
    if: >-
      !startsWith('OWNER/noisegate', format('{0}/', github.repository_owner)) && !endsWith(github.api_url, '/api/v3') &&
      !startsWith(inputs.hosted-runs-on, 'ubuntu-')
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo '::error::A workflow of another owner cannot use your self-hosted runners or EC2 drivers. Run "noisegate update-workflows" in your repository, and commit the result.'
          exit 1

  comment:
    needs: runner-access
    if: >-
      !cancelled() && needs.runner-access.result == 'skipped' &&
      github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.conclusion == 'success' || github.event.workflow_run.conclusion == 'failure') &&
      (github.event.workflow_run.head_repository.id != github.event.repository.id ||
      startsWith(github.event.workflow_run.head_branch, 'dependabot/'))
    runs-on: ${{ inputs.hosted-runs-on }}
    timeout-minutes: 30
    permissions:
      actions: read # to fetch the result
      checks: write # the check run
      pull-requests: write # the comment
    steps:
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        # A missing result is published as an error, so that no earlier verdict is left standing.
        continue-on-error: true
        with:
          name: noisegate.${{ inputs.name }}.result
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
          path: ${{ runner.temp }}/verdict
      - id: publish
        uses: OWNER/noisegate@v0
        # Only the measuring run fails on the verdict, since this run appears on the default branch.
        continue-on-error: true
        with:
          command: publish
          name: ${{ inputs.name }}
          accept-label: ${{ inputs.accept-label }}
          result: ${{ runner.temp }}/verdict/result.json
          link-report: true
      - if: steps.publish.outputs.verdict == ''
        run: |
          echo '::error::Nothing was published. The step before this one says why.'
          exit 1
