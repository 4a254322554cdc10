# shellcheck shell=bash
# Installs Node for this account, unless it has Node 24 or later. Standard input is a tar archive of the executable,
# named $1, and of libatomic if the executable links to it.
set -e
[[ $(node --version 2>/dev/null) =~ ^v([0-9]+) ]] && ((BASH_REMATCH[1] >= 24)) && exit
directory=$HOME/.noisegate
mkdir -p "$directory/bin" "$directory/lib"
tar -xf - -C "$directory/lib"
mv "$directory/lib/$1" "$directory/bin/node"
exports="export PATH=$directory/bin:\$PATH"
# Node 26 needs libatomic, which minimal images lack. The host's own copy is preferred.
if ! "$directory/bin/node" --version 2>/dev/null; then
  LD_LIBRARY_PATH=$directory/lib "$directory/bin/node" --version
  exports+=" LD_LIBRARY_PATH=$directory/lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
fi
# A login shell reads only the first of these that exists.
for profile in ~/.bash_profile ~/.bash_login ~/.profile; do
  [ -f "$profile" ] && break
done
printf '\n%s\n' "$exports" >>"$profile"
