# In place of noisegate-study.yml, for a study on EC2. Run it once to see the cost, then again with "confirm".
name: Noise study
on:
  workflow_dispatch:
    inputs:
      variants:
        description: Only these variants of the config, separated by commas
      aa:
        description: In place of that, run the gate this many times on unchanged code
      confirm:
        description: Start the EC2 clusters, and pay for them
        type: boolean
permissions: {}
jobs:
  study:
    uses: OWNER/noisegate/.github/workflows/study.yml@v0
    permissions: { contents: read, id-token: write }
    with:
      variants: ${{ inputs.variants }}
      aa: ${{ inputs.aa }}
      confirm: ${{ inputs.confirm }}
      role: ${{ vars.NOISEGATE_ROLE }}
      region: ${{ vars.NOISEGATE_REGION }}
