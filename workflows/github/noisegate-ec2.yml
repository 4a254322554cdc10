# In place of noisegate.yml, to measure on EC2. The required check is "performance / gate".
# Its jobs must be in your repository: `noisegate update-workflows` generates and updates them.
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
    # The jobs that run the patch's code take only `contents: read`.
    permissions: { contents: read, actions: read, checks: write, pull-requests: write, id-token: write }
    with:
      role: ${{ vars.NOISEGATE_ROLE }}
      region: ${{ vars.NOISEGATE_REGION }}
      app-id: ${{ vars.NOISEGATE_APP_ID }}
    secrets:
      app-private-key: ${{ secrets.NOISEGATE_APP_PRIVATE_KEY }}
