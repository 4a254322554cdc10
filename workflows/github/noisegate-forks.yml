# Comments on pull requests from forks and Dependabot, whose own runs cannot.
name: Noisegate comment
on: # zizmor: ignore[dangerous-triggers] It runs none of the patch's code, and reads the result as data.
  workflow_run:
    workflows: [Noisegate, Noisegate patch test]
    types: [completed]
permissions: {}
jobs:
  forks:
    uses: OWNER/noisegate/.github/workflows/comment.yml@v0
    permissions: { actions: read, checks: write, pull-requests: write }
