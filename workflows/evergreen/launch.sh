#!/usr/bin/env bash
# Runs the CLI in this directory with the first available Node: the expansion noisegate_node, Node 26 or later on the
# PATH, or a download into the task's working directory.
set -euo pipefail
readonly MIN_NODE_VERSION=26
plugin_directory=$(dirname "$0")

fail() {
  echo "noisegate: $1" >&2
  exit 2
}

fail_without_node() {
  fail "$1 Set the expansion noisegate_node to the path of Node $MIN_NODE_VERSION or later, or noisegate_node_mirror to a mirror of Node's releases."
}

is_supported_node() {
  [[ $("$1" --version 2>/dev/null) =~ ^v([0-9]+) ]] && ((BASH_REMATCH[1] >= MIN_NODE_VERSION))
}

download_node() {
  local directory=$1 url=${noisegate_node_mirror:-https://nodejs.org/dist}/latest-v$MIN_NODE_VERSION.x architecture line
  local get=(curl --fail --silent --show-error --location --retry 3 --connect-timeout 30)
  architecture=$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
  echo "This host has no Node $MIN_NODE_VERSION or later. Downloading one from $url"
  line=$("${get[@]}" "$url/SHASUMS256.txt" | grep -E "  node-v[0-9.]+-linux-$architecture\.tar\.gz$") ||
    fail_without_node "$url lists no Node for $architecture."
  mkdir -p "$directory"
  "${get[@]}" --output "$directory/node.tar.gz" "$url/${line##* }" || fail_without_node "The download failed."
  sha256sum --check --status <<<"${line%% *}  $directory/node.tar.gz" ||
    fail_without_node "The download has the wrong checksum."
  tar -xzf "$directory/node.tar.gz" -C "$directory" --strip-components=1 --wildcards '*/bin/node'
}

# Evergreen does not expand `region` in s3.put and s3.get. Detect a mismatch before anything is built or measured.
check_bucket_region() {
  local file region
  for file in "$plugin_directory"/{functions,nightly}.yml; do
    [ -f "$file" ] || continue
    region=$(sed -nE "s/^ *region: *(&[a-z-]+ +)?[\"']?([a-z0-9-]+).*/\2/p" "$file")
    [ "$region" = "$1" ] ||
      fail "noisegate_bucket_region is $1, but \`region\` in $file is $region, and Evergreen does not expand that parameter. Change it to $1 there."
  done
}

[ -z "${noisegate_bucket_region:-}" ] || check_bucket_region "$noisegate_bucket_region"

# For builds and workloads, whose toolchains are seldom on the agent's PATH.
PATH=${noisegate_path:+$noisegate_path:}$PATH

download_directory=$PWD/noisegate-node
if [ -n "${noisegate_node:-}" ]; then
  node=$noisegate_node
elif is_supported_node node; then
  node=node
else
  node=$download_directory/bin/node
  [ -x "$node" ] || download_node "$download_directory"
fi
version=$("$node" --version 2>&1) ||
  fail_without_node "$node does not run here: $version. Node needs glibc 2.28 and libatomic (the package libatomic1 or libatomic)."
is_supported_node "$node" || fail_without_node "$node is $version, which is too old."

# Evergreen deletes the working directory after the task, so a cache keyed by its path could never be reused.
export NOISEGATE_CACHE=${NOISEGATE_CACHE:-$PWD/noisegate-cache}
exec "$node" "$plugin_directory/noisegate.mjs" "$@"
