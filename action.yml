name: Noisegate
description: Measures a patch against its base, tells a slowdown from noise, and posts the verdict on the pull request
branding:
  icon: activity
  color: green

inputs:
  command:
    description: "`run` measures and publishes. `measure` and `publish` each do one half. `compare` judges two files and publishes. `plan`, `build` and `gate` serve a run of several jobs. `start`, `watch`, `stop` and `check-ec2` manage EC2 clusters. `fetch-history`, `nightly` and `history` make a nightly run. `study` measures noise, and `study-cost` prices that"
    default: run
  token:
    description: For the comment, the check run and reading the label. With "" nothing is sent to GitHub's API
    default: ${{ github.token }}
  working-directory:
    description: A directory in the repository to measure. The other paths are relative to it
    default: .
  config:
    description: The config file, where it is not noisegate.yml at the repository's root
  base:
    description: A ref or commit to measure against, in place of the one that the event gives
  tasks:
    description: Measure only these tasks, one per line
  tags:
    description: Measure only the tasks with these tags, separated by newlines or commas
  budget:
    description: The maximum time to spend measuring, such as 20m. Overrides the config's `budget`
  result:
    description: The result file, which `publish` reads and the other commands write. By default it is in the runner's temporary directory
  junit:
    description: A file to write the report to as JUnit XML
  html:
    description: A file to write the report to as one HTML page, with charts
  pprof:
    description: A directory to write the profiles of a regression to, as files that pprof and speedscope open
  link-report:
    description: Whether the comment links to the run's artifacts, for a workflow that uploads `html`
    default: "false"
  variants:
    description: For `study` and `study-cost`, take only these variants of the config, separated by newlines or commas
  aa:
    description: For `study` and `study-cost`, run the real gate this many times on unchanged code
  ssh-from:
    description: For `study` on EC2, the address or range that may reach the nodes, in place of the runner's public address
  name:
    description: The check run's name. Gates with different names keep different comments
    default: Noisegate
  comment:
    description: Whether to keep a comment on the pull request
    default: "true"
  check:
    description: Whether to make a check run
    default: "true"
  accept-label:
    description: The label with which a maintainer accepts a regression, an inconclusive result or a broken base
    default: "noisegate: accept"
  base-file:
    description: For `compare`, the base's benchmark output
  patch-file:
    description: For `compare`, the patch's benchmark output
  format:
    description: For `compare`, the format of both files, where it cannot be detected
  threshold:
    description: For `compare`, the slowdown that must not get through, such as 5%
  logs:
    description: A directory for the output of builds, services and trials
  inventory:
    description: A file that lists the hosts that clusters run on. By default it is $NOISEGATE_INVENTORY, or else every node is this runner
  shard:
    description: For `measure`, one of the `clusters` that `plan` gave. A `gate` must follow
  base-artifact:
    description: A directory or tar file to use in place of building the base
  patch-artifact:
    description: A directory or tar file to use in place of building the patch
  ref:
    description: For `plan`, the ref that was checked out, where someone named one
  artifacts:
    description: For `build`, the directory to write base.tar and patch.tar to
  build-secrets:
    description: For `build`, variables for the build command, one NAME=value per line
  results:
    description: For `gate`, the directory that holds the shards' results
  jobs:
    description: For `gate`, how the jobs before it ended, one name=result per line. A job that failed or was cancelled fails the gate
  earlier-run:
    description: For `publish`, the output of `plan`, where the result was downloaded from that run
  role:
    description: For EC2, the stack's role, assumed by OIDC. Without it, AWS credentials come from the environment
  region:
    description: For EC2, the stack's region
  stack:
    description: For EC2, the stack's name
    default: Noisegate
  clusters:
    description: For `start`, the clusters to start, separated by newlines or commas, in place of those that the tasks use
  labels:
    description: For `watch`, the drivers' labels that `start` gave, separated by newlines or commas
  runner-token:
    description: For EC2, a token that may administer this repository's runners, in place of a GitHub App
  app-id:
    description: For EC2, the id of a GitHub App that may administer this repository's runners
  app-private-key:
    description: That App's private key
  cost:
    description: For `publish`, the `cost` output of `stop`, to show in the report
  store:
    description: For the nightly commands, where the history is kept, in place of the config's. By default it is branch:noisegate-history
  snapshot:
    description: The directory that `fetch-history` copies the history to, for `nightly` to take as its `store`
  outbox:
    description: The directory that `nightly` writes its results to, and that `history` adds to the store
  dashboard:
    description: For `history`, a file to write the dashboard to
  issues:
    description: For `history`, whether to keep an issue for each alert
    default: "true"

outputs:
  verdict:
    description: "`pass`, `regression`, `inconclusive` or `error`, as measured"
  result:
    description: The path of the result file
  green:
    description: "`true` if the gate lets the commit through: it passed, was accepted, or is inconclusive and the config allows that"
  accepted:
    description: "`true` if a maintainer's label accepted the result"
  comment-url:
    description: The comment's address, if this run wrote it
  commit:
    description: From `plan`, the patch's commit
  base:
    description: From `plan`, the base's commit
  estimate:
    description: From `plan`, the JSON object `{shards, cost}`, with each shard's minutes and, given a `role`, the price on EC2
  clusters:
    description: From `plan`, the shards to measure, separated by commas. Empty where there is nothing to measure
  trusted:
    description: From `plan`, `true` if the patch may have secrets and your own machines
  earlier-run:
    description: From `plan`, the id of a run whose result still stands, where only a label, the title or the description has changed
  reuse-marker:
    description: From `plan` on a pull request, the name of an artifact to upload beside the result, so that a later run for the same base branch can reuse it
  built:
    description: From `build`, `true` if both sides built. If not, `result` says why
  cache-key:
    description: From `build`, the name of the base's build in Noisegate's cache
  matrix:
    description: From `plan`, a JSON list of `{cluster}`, one for each shard. From `start`, of `{cluster, label, index}`
  label:
    description: From `start`, the `runs-on` label of the first cluster's driver
  attempt:
    description: From `start`, the attempt of the workflow run that its labels belong to
  lost:
    description: From `watch`, a JSON list of the labels whose job no driver took. Empty where there are none
  cost:
    description: From `stop`, the nodes' minutes and estimated cost, as JSON

runs:
  using: node24
  main: dist/action.js
