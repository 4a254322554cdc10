# Measures on request: by the label "noisegate: test", or by hand. Without the `if`, it measures every pull request.
name: Noisegate patch test
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  workflow_dispatch:
    inputs:
      ref: { description: "A branch, a tag or a full commit", type: string }
      tasks: { description: "Tasks, separated by commas (default: all)", type: string }
permissions: {}
jobs:
  patch-test:
    if: "github.event_name == 'workflow_dispatch' || contains(github.event.pull_request.labels.*.name, 'noisegate: test')"
    uses: OWNER/noisegate/.github/workflows/gate.yml@v0
    permissions: { contents: read, actions: read, checks: write, pull-requests: write }
    with:
      ref: ${{ inputs.ref }}
      tasks: ${{ inputs.tasks }}
