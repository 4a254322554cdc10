#!/usr/bin/env bash
# Compares two releases: compare.sh BASE PATCH [options of `noisegate run`]
set -euo pipefail
base=${1:?Give two versions, such as 7.0 8.0} patch=${2:?Give two versions, such as 7.0 8.0}
# The run happens in a temporary repository, so files that the options name must not be relative.
options=()
for word in "${@:3}"; do
  case ${previous:-} in --inventory | --logs | --json | --markdown | --junit | --html) word=$(realpath -m "$word") ;; esac
  options+=("$word")
  previous=$word
done
here=$(cd "$(dirname "$0")" && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT

cp -R "$here/." "$project"
echo "$base" >"$project/mongodb-version"
git -C "$project" init --quiet --initial-branch=main
git -C "$project" add --all
git -C "$project" -c user.name=example -c user.email=example@example.com commit --quiet --message "MongoDB $base"
echo "$patch" >"$project/mongodb-version"
cd "$project"
node "$here/../../dist/cli.js" run --base main "${options[@]}"
