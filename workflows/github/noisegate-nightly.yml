# Measures the default branch nightly, and keeps its history on the branch noisegate-history.
name: Noisegate nightly
on:
  schedule:
    - cron: 17 3 * * *
  workflow_dispatch:
permissions: {}
jobs:
  nightly:
    uses: OWNER/noisegate/.github/workflows/nightly.yml@v0
    # The job that measures takes only `contents: read`. For AWS, add `id-token: write`.
    permissions: { contents: write, issues: write }

  # To make the dashboard this repository's GitHub Pages site, set the variable NOISEGATE_PAGES to true.
  pages:
    needs: nightly
    if: "!cancelled() && vars.NOISEGATE_PAGES == 'true'"
    runs-on: ubuntu-latest
    permissions: { pages: write, id-token: write }
    environment: github-pages
    steps:
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: noisegate.${{ github.workflow }}.dashboard
          path: _site
      - uses: actions/upload-pages-artifact@184611a949513b20f61dfa428290541c8711cfdf # v5.0.1
      - uses: actions/deploy-pages@368f82528645a54fb793d4d04e342629a3f51346 # v5.0.1
