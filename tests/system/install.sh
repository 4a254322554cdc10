#!/usr/bin/env bash
# Installs the outside tools of the system tests. Each script in install/ serves one group of tests,
# and does nothing when its tools are there already. Name groups to install only those.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export TOOLS=${NOISEGATE_TOOLS:-$here/../../.tools}
mkdir -p "$TOOLS"

# apt_install PACKAGE...
apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get -o DPkg::Lock::Timeout=600 update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=600 install -qq -y --no-install-recommends "$@" >/dev/null
}

# conda_install DIRECTORY SPEC...: puts the programs in $TOOLS/DIRECTORY/bin
conda_install() {
  local prefix=$TOOLS/$1
  shift
  [ "$(cat "$prefix/.specs" 2>/dev/null)" = "$*" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "The system tests need micromamba: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    return 1
  fi
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@" >/dev/null
  echo "$*" >"$prefix/.specs"
}

export -f apt_install conda_install
shopt -s nullglob
scripts=("$here"/install/*.sh)
if [ $# -gt 0 ]; then
  scripts=()
  for group in "$@"; do scripts+=("$here/install/$group.sh"); done
fi
for script in "${scripts[@]}"; do
  started=$SECONDS
  bash -euo pipefail "$script"
  echo "Tools for $(basename "$script" .sh): ready in $((SECONDS - started)) s"
done
