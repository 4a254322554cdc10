# Starts the agent on a node, in a private directory under $1. The first $2 bytes of the input are the agent.
fail() {
  echo "$1" >&2
  exit 1
}
command -v tar >/dev/null || fail "It has no tar. Install it."
requirement="It needs Node 24 or later on the PATH of a login shell"
command -v node >/dev/null || fail "$requirement. Install it."
# The dynamic loader names a missing library, such as the libatomic that Node 26 links to.
version=$(node --version 2>&1) || fail "$requirement, but \`node --version\` failed: $version"
case $version in
*v2[4-9].* | *v[3-9][0-9].*) ;;
*) fail "$requirement, but has $version. Upgrade it." ;;
esac
{ cd ~ && mkdir -p -- "$1" && directory=$(mktemp -d "$(realpath -- "$1")/run-XXXXXXXX"); } ||
  fail "Give it a \`directory\` that $(id -un) can write."

# Remove the directory however the agent exits, including after a disconnect.
trap 'cd /; rm -rf "$directory" 2>/dev/null || { chmod -R u+rwX "$directory"; rm -rf "$directory"; }' EXIT
cd "$directory" && mkdir logs && timeout 300 head -c "$2" >agent.cjs && node agent.cjs --remote
