#!/bin/bash
# The first process of a sandboxed node. It fakes systemd and cloud-init, and prints how the node shut down.
set -euo pipefail
exec 3>&1 >>/var/log/console 2>&1

# The boot script runs only where it can neither reboot, mount, tune nor route anything.
capabilities=$((16#$(awk '/^CapEff/ { print $2 }' /proc/self/status)))
sys_boot=22 sys_admin=21 net_admin=12
if ((capabilities & (1 << sys_boot | 1 << sys_admin | 1 << net_admin))) ||
  [ -w /proc/sys/kernel/sysrq ] || [ -e /sys/kernel ] || grep -qP '^\w+\t00000000\t' /proc/net/route; then
  echo "unsafe" >&3
  exit 1
fi

mkdir /run/sshd
# The sandbox cannot raise privileges, so the fake sudo runs its command as the caller.
mkfifo -m 666 /run/power
exec 4<>/run/power
/usr/sbin/sshd 3>&-
if [ -e /var/lib/first-boot.sh ]; then
  mv /var/lib/first-boot.sh /run/
  bash /run/first-boot.sh 3>&-
else
  xargs systemctl start </var/lib/enabled-units 3>&-
fi
head -n 1 <&4 >&3
