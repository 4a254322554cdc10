# The required check is "performance / gate". Add no path filter here: use `paths` in noisegate.yml.
name: Noisegate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]
permissions: {}
jobs:
  performance:
    uses: OWNER/noisegate/.github/workflows/gate.yml@v0
    # Each job takes only those that it needs.
    permissions: { contents: read, actions: read, checks: write, pull-requests: write }
