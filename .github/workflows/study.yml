# Measures how noisy one build is. On EC2 it shows the cost first, and starts nothing without `confirm`. See docs/studies.md.
name: Study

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
      tasks:
        description: Measure only these tasks, separated by newlines or commas
        type: string
      variants:
        description: Take only these variants of the config, separated by commas
        type: string
      aa:
        description: In place of a study of noise, run the real gate this many times on unchanged code
        type: string
      confirm:
        description: Whether to start EC2 clusters. Without it, only their cost is shown
        type: boolean
        default: false
      submodules:
        description: As for actions/checkout
        type: string
        default: "false"
      lfs:
        description: As for actions/checkout
        type: boolean
        default: false
      runs-on:
        description: The label of the runner that builds. It also measures, where there is no `role`
        type: string
        default: ubuntu-latest
      role:
        description: The stack's role. With it, the study is on fresh EC2 clusters
        type: string
      region:
        description: The stack's region
        type: string
      stack:
        description: The stack's name
        type: string
        default: Noisegate
      ssh-from:
        description: The address or range that the runner reaches the nodes from, where it is not its public address
        type: string

# A job without `permissions` inherits the caller's. GitHub rejects a workflow in which any job, even a skipped one, asks
# for more than the caller grants, so naming `id-token` here would require it of callers that do not use AWS.

jobs:
  # GitHub gives self-hosted runners only to a called workflow of the caller's owner or enterprise. Elsewhere a job would
  # stay queued while its cluster is billed. In a generated copy, and on Enterprise Server, this job is always skipped.
  runner-access:
    if: >-
      !startsWith('OWNER/noisegate', format('{0}/', github.repository_owner)) && !endsWith(github.api_url, '/api/v3') &&
      !startsWith(inputs.runs-on, 'ubuntu-')
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo '::error::A workflow of another owner cannot use your self-hosted runners or EC2 drivers. Run "noisegate update-workflows" in your repository, and commit the result.'
          exit 1

  cost:
    needs: runner-access
    if: "!cancelled() && needs.runner-access.result == 'skipped' && inputs.role != ''"
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/noisegate@v0
        with:
          command: study-cost
          token: ""
          config: ${{ inputs.config }}
          tasks: ${{ inputs.tasks }}
          variants: ${{ inputs.variants }}
          aa: ${{ inputs.aa }}
          role: ${{ inputs.role }}
          region: ${{ inputs.region }}
          stack: ${{ inputs.stack }}

  study:
    needs: [runner-access, cost]
    if: >-
      !cancelled() && needs.runner-access.result == 'skipped' &&
      (inputs.role == '' || needs.cost.result == 'success' && inputs.confirm)
    runs-on: ${{ inputs.runs-on }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          persist-credentials: false
      - if: hashFiles('.github/actions/noisegate-setup/action.y*ml') != ''
        uses: ./.github/actions/noisegate-setup
      - uses: OWNER/noisegate@v0
        with:
          command: study
          token: ""
          name: ${{ inputs.name }}
          config: ${{ inputs.config }}
          tasks: ${{ inputs.tasks }}
          variants: ${{ inputs.variants }}
          aa: ${{ inputs.aa }}
          role: ${{ inputs.role }}
          region: ${{ inputs.role && inputs.region || '' }}
          stack: ${{ inputs.stack }}
          ssh-from: ${{ inputs.ssh-from }}
          result: ${{ runner.temp }}/study/study.json
          logs: ${{ runner.temp }}/study/logs
          html: ${{ runner.temp }}/noisegate.${{ inputs.name }}.html
      - if: always()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.study
          path: ${{ runner.temp }}/study
          overwrite: true
      - if: always()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: noisegate.${{ inputs.name }}.html
          path: ${{ runner.temp }}/noisegate.${{ inputs.name }}.html
          archive: false
          overwrite: true

  # The study ends its own nodes, unless it is cancelled or its runner is lost.
  stop:
    needs: [cost, study]
    if: always() && needs.cost.result == 'success' && inputs.confirm
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 45
    steps:
      - uses: OWNER/noisegate@v0
        with:
          command: stop
          name: ${{ inputs.name }}
          role: ${{ inputs.role }}
          region: ${{ inputs.region }}
          stack: ${{ inputs.stack }}
