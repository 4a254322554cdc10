# Runs after the checkout in the jobs that build and measure. Add the steps that install your toolchains.
name: Set up the benchmarks
description: Caches downloaded dependencies
runs:
  using: composite
  steps:
    - id: dependencies
      # A self-hosted runner keeps its own caches, which may hold other repositories' packages.
      if: runner.environment == 'github-hosted'
      shell: bash
      env:
        HASH: >-
          ${{ hashFiles('**/Cargo.lock', '**/Cargo.toml', '**/go.sum', '**/package-lock.json',
          '**/requirements*.txt', '**/pyproject.toml', '**/pom.xml') }}
        # Only a push saves the cache, so a patch cannot change what another run restores. Forks can read the cache,
        # so the job `build`, which can download private packages with `build-secrets`, never saves it.
        ACCESS: ${{ github.event_name == 'push' && github.job == 'measure' && 'write' || 'read' }}
      run: printf 'hash=%s\naccess=%s\n' "$HASH" "$ACCESS" >>"$GITHUB_OUTPUT"
    - if: steps.dependencies.outputs.access == 'write'
      uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: |
          ~/.cargo/registry/index
          ~/.cargo/registry/cache
          ~/.cargo/git/db
          ~/go/pkg/mod/cache/download
          ~/.npm/_cacache
          ~/.cache/pip
          ~/.m2/repository
        key: noisegate-dependencies-${{ runner.arch }}-${{ steps.dependencies.outputs.hash }}
        restore-keys: noisegate-dependencies-${{ runner.arch }}-
    - if: steps.dependencies.outputs.access == 'read'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: |
          ~/.cargo/registry/index
          ~/.cargo/registry/cache
          ~/.cargo/git/db
          ~/go/pkg/mod/cache/download
          ~/.npm/_cacache
          ~/.cache/pip
          ~/.m2/repository
        key: noisegate-dependencies-${{ runner.arch }}-${{ steps.dependencies.outputs.hash }}
        restore-keys: noisegate-dependencies-${{ runner.arch }}-
