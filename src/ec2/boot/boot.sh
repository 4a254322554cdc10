#!/bin/bash
# Prepares a node, on each boot until it is ready. It publishes its phase and log for `start` to read.
# The presigned URLs are secrets until they expire: never print one, and never use `set -x`.
# shellcheck disable=SC2154 # The variables in capitals come from the settings and the orders.
set -euo pipefail
home=/opt/noisegate
log=/var/log/noisegate-boot.log
phase="fetching its settings"
status_url=
host_key=

call() { curl --fail --silent --show-error --connect-timeout 10 --max-time 300 "$@"; }

retry() {
  local pause
  for pause in 1 2 4 8 16; do
    "$@" && return
    sleep $pause
  done
  "$@"
}

publish() {
  { printf '%s\n%s\n' "$1" "$host_key"; tail -c 16000 $log; } >$home/status
  retry call --upload-file $home/status "$status_url"
}

on_failure() {
  echo "Failed while $phase"
  tail -n 30 $log >&3
  [ -z "$status_url" ] || publish "failed while $phase" || true
  # Lets `start` read the console before EC2 terminates the node.
  sleep 120
  systemctl poweroff
}

# step PHASE COMMAND: publishes the log as it grows, so that a hang shows its cause too.
step() {
  phase=$1
  echo "== $phase"
  publish "$phase"
  "${@:2}" &
  local job=$!
  until timeout 15 tail --pid=$job --sleep-interval=0.1 --follow /dev/null; do publish "$phase"; done
  wait $job
}

die() {
  echo "$*"
  return 1
}

get_launch_index() {
  local metadata=http://169.254.169.254/latest token
  token=$(call -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' $metadata/api/token) &&
    call -H "X-aws-ec2-metadata-token: $token" $metadata/meta-data/ami-launch-index
}

# add_packages "DNF PACKAGES" "APT PACKAGES"
# shellcheck disable=SC2086 # Each list is meant to split.
add_packages() {
  if command -v dnf >/dev/null; then
    retry dnf install --assumeyes --quiet $1
  else
    retry apt-get update -qq
    DEBIAN_FRONTEND=noninteractive retry apt-get install -qq --yes $2
  fi
}

install_tools() {
  # cloud-init may hold the package manager's lock, and must finish before a reboot. Its exit code is ignored.
  timeout 300 cloud-init status --wait >/dev/null || true
  add_packages "git tar gzip sudo xfsprogs openssh-clients libicu" "git tar gzip sudo xfsprogs openssh-client libicu-dev"
  id "$NODE_USER" &>/dev/null || useradd --create-home --shell /bin/bash --password '*' "$NODE_USER"
  echo "$NODE_USER ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/noisegate
}

# Profiles of native code need perf. A node without it still measures, and its report gives the reason.
install_perf() {
  local apt_package=linux-perf
  ! grep -qs '^ID=ubuntu' /etc/os-release || apt_package=linux-tools-$(uname -r)
  add_packages perf "$apt_package" || echo "perf is not available for this image."
  # Level 2 lets users sample their own processes, which the defaults of Debian and Ubuntu forbid.
  mkdir -p /etc/sysctl.d
  echo "kernel.perf_event_paranoid = 2" >/etc/sysctl.d/90-noisegate-perf.conf
  systemctl restart systemd-sysctl || echo "kernel.perf_event_paranoid could not be set."
}

run_setup() {
  printf '%s\n' "$SETUP" >$home/setup.sh
  bash -eo pipefail $home/setup.sh 3>&-
}

install_node() {
  command -v node >/dev/null || add_packages "nodejs24 nodejs24-npm" nodejs
  node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' ||
    die "Noisegate needs Node 24 or later. Install it in the image, or in ec2.setup."
  # shellcheck disable=SC2153 # The sourced settings assign TUNER_URL.
  retry call --output $home/tune.cjs "$TUNER_URL"
}

find_root_disk() { lsblk -nrpo PKNAME,MOUNTPOINT | awk '$2 == "/" { print $1 }'; }

# EBS loads snapshot blocks on first access, which must not happen during a trial. The empty data volume needs no read.
warm_root() {
  seq 0 64 $((SNAPSHOT_GIB * 1024 - 1)) |
    xargs -P 16 -I@ dd if="$(find_root_disk)" of=/dev/null bs=1M skip=@ count=64 iflag=direct status=none
}

# Amazon Linux symlinks the device name from the launch request. NVMe names vary between images and boots.
find_data_disk() {
  [ ! -e "$DATA_DEVICE" ] || { readlink -f "$DATA_DEVICE" && return; }
  local disks
  disks=$(lsblk -dbnpo NAME,SIZE,MODEL | awk -v size=$((DATA_GIB << 30)) -v root="$(find_root_disk)" \
    '$2 == size && $1 != root && !/Instance Storage/ { print $1 }')
  [ "$(wc -w <<<"$disks")" = 1 ] || die "Expected one data volume of $DATA_GIB GiB, and found: $disks" >&2 || return
  echo "$disks"
}

tune() {
  local disk status=0
  disk=$(retry find_data_disk)
  printf '%s\n' "$PROFILE" >$home/tuning.json
  node $home/tune.cjs tune --profile $home/tuning.json --data-device "$disk" --new-volume || status=$?
  # Exit code 4 asks for a reboot, and does so only once.
  if [ $status = 4 ]; then touch /run/noisegate-reboot; else return $status; fi
}

open_access() {
  local keys
  keys=$(getent passwd "$NODE_USER" | cut -d: -f6)/.ssh
  install -d -m 700 -o "$NODE_USER" "$keys"
  install -d -o "$NODE_USER" "$WORK_DIRECTORY"
  echo "$AUTHORIZED_KEY" >"$keys/authorized_keys"
  runuser -u "$NODE_USER" -- test -w "$WORK_DIRECTORY"
  # Read the host key from sshd itself, which also verifies that it is running.
  retry scan_host_key
}

scan_host_key() { ssh-keyscan -t ed25519 127.0.0.1 | grep -o 'ssh-ed25519 .*' >$home/host-key; }

install_runner() {
  local archive=$WORK_DIRECTORY/runner.tar.gz
  retry call --location ${RUNNER_DOWNLOAD_TOKEN:+-H "Authorization: Bearer $RUNNER_DOWNLOAD_TOKEN"} \
    --output "$archive" "$RUNNER_URL"
  sha256sum --check --quiet <<<"$RUNNER_SHA256  $archive" || die "The runner archive does not match GitHub's SHA-256 checksum."
  runuser -u "$NODE_USER" -- mkdir "$WORK_DIRECTORY/runner"
  runuser -u "$NODE_USER" -- tar -xzf "$archive" -C "$WORK_DIRECTORY/runner"
  rm "$archive"
}

serve_as_runner() {
  phase="waiting for its registration"
  local orders
  until orders=$(call "$REGISTRATION_URL" 2>/dev/null); do
    (($(date +%s) < URLS_EXPIRE)) || die "The runner registration did not arrive before its presigned URL expired."
    sleep 0.5
  done
  eval "$orders"
  (umask 077 && printf '%s\n' "$PRIVATE_KEY" >"$KEY_FILE")
  chown "$NODE_USER" "$KEY_FILE"
  printf '%s' "$INVENTORY" >$home/inventory.json

  phase="starting the runner"
  cd "$WORK_DIRECTORY/runner"
  # In the environment, the registration stays out of `ps`. The runner removes it from there.
  ACTIONS_RUNNER_INPUT_JITCONFIG=$JIT_CONFIG NOISEGATE_INVENTORY=$home/inventory.json \
    NOISEGATE_CACHE=$WORK_DIRECTORY/cache runuser -u "$NODE_USER" -- ./run.sh 3>&-
  # Its wrapper exits with 0 even after a fatal error.
  grep -q 'Running job' $log || die "The runner exited before it accepted a job."
  release_cluster
}

# The job has uploaded its result, and other clusters may measure for long. The stop job terminates a node that this misses.
release_cluster() {
  local address
  printf '%s\n' "$KNOWN_HOSTS" >$home/known-hosts
  for address in "${NODE_ADDRESSES[@]}"; do
    timeout 30 runuser -u "$NODE_USER" -- ssh -n -F none -i "$KEY_FILE" -o BatchMode=yes \
      -o UserKnownHostsFile=$home/known-hosts "$address" sudo systemctl poweroff 3>&- &
  done
  wait
  systemctl poweroff
}

[ ! -e $home/ready ] || exit 0
exec 3>&1 >>$log 2>&1
trap '(($? == 0)) || on_failure' EXIT
settings=$(retry call "$(<$home/settings-link)")
eval "$settings"
index=$(retry get_launch_index)
status_url=${STATUS_URLS[index]}

if [ ! -e $home/installed ]; then
  warm_root &
  warming=$!
  step "installing packages" install_tools
  step "installing perf" install_perf
  [ -z "$SETUP" ] || step "running ec2.setup" run_setup
  step "installing Node" install_node
  phase="warming its root volume"
  publish "$phase"
  wait $warming
  touch $home/installed
fi

step "tuning" tune
if [ -e /run/noisegate-reboot ]; then
  publish "rebooting"
  trap - EXIT
  exec systemctl reboot
fi

step "opening SSH" open_access
host_key=$(<$home/host-key)
((index == 0)) || RUNNER_URL=
[ -z "$RUNNER_URL" ] || step "installing the runner" install_runner
touch $home/ready
rm $home/settings-link
sync
publish ready
[ -z "$RUNNER_URL" ] || serve_as_runner
