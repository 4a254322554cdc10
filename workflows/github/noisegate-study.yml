# A manually dispatched study. For one on EC2, use noisegate-study-ec2.yml.
name: Noise study
on:
  workflow_dispatch:
    inputs:
      variants:
        description: Only these variants of the config, separated by commas
      aa:
        description: In place of that, run the gate this many times on unchanged code
permissions: {}
jobs:
  study:
    uses: OWNER/noisegate/.github/workflows/study.yml@v0
    permissions: { contents: read }
    with:
      variants: ${{ inputs.variants }}
      aa: ${{ inputs.aa }}
