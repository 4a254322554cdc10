# Real hosts, and a real MongoDB to run on them.
bash -euo pipefail "$(dirname "$0")/ssh.sh"
conda_install mongodb-8.0 'mongodb=8.0'
