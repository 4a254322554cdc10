# Releases the version in package.json. See docs/releasing.md.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

jobs:
  release:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: release
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@8fccf151e3ba8038c300f83b40c8fd1e94f9c5ce # v7.2.0
        with:
          node-version: 26
          package-manager-cache: false
      - run: npm ci --no-audit --no-fund
      - run: npm run lint && npm test && npm run test:end-to-end && npm run typecheck
      - run: npm run release
      # The tags change workflow files, which the workflow's own token may not push. Only this step has one that may.
      - env:
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN }}
        run: gh auth setup-git && npm run release -- --push
