#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It reports each step on the second serial port, and powers the guest off.
/bin/busybox --install -s /bin
export PATH=/usr/sbin:/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ip link set lo up
insmod /modules/libcrc32c.ko
insmod /modules/xfs.ko
exec >/dev/ttyS1

cpu=/sys/devices/system/cpu
volume=/dev/nvme0n2

# The kernel's state, which the test compares with Noisegate's report.
observe() {
  echo "online=$(cat $cpu/online)"
  echo "smt=$(cat $cpu/smt/control)"
  echo "hugePages=$(cat /sys/kernel/mm/transparent_hugepage/enabled)"
  echo "readahead=$(cat /sys/block/nvme0n2/queue/read_ahead_kb)"
  echo "mount=$(grep ' /data ' /proc/mounts)"
  echo "kept=$(cat /data/kept 2>/dev/null)"
  echo "polling=$(dmesg | grep -c 'using polling idle threads')"
  echo "nextBoot=$(cat /boot/grub/grub.cfg)"
}

# step NAME ARGUMENT...
step() {
  echo "step=$1"
  shift
  node /noisegate/dist/cli.js "$@" --json /report.json >&2
  echo "code=$?"
  echo "report=$(tr -d '\n' </report.json)"
  observe
}

if [ -e /booted-before ]; then
  step retune tune --profile /profile.yml --data-device $volume
  step doctor doctor --seconds 1 --directory /data
  step restore tune --restore
else
  touch /booted-before
  echo "step=untuned"
  observe
  step tune tune --profile /profile.yml --data-device $volume
  echo "from the first boot" >/data/kept
fi
exec >&2
sync
poweroff -f
