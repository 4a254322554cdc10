#!/bin/bash
# A fake of GitHub's runner: it sends its registration to the test, and runs the job in the response.
set -euo pipefail
[ "$(id -u)" != 0 ] || { echo "Must not run interactively with sudo" && exit 0; }
job=$(curl --fail --silent --data-binary @- "$(cat server)/connect" <<<"$ACTIONS_RUNNER_INPUT_JITCONFIG") || exit 0
unset ACTIONS_RUNNER_INPUT_JITCONFIG
echo "Running job: measure"
mkdir _work && cd _work
bash -ec "$job" >job.log 2>&1 || true
curl --silent --data-binary @job.log "$(cat ../server)/done"
