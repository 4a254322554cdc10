#!/usr/bin/env bash
# qemu, and what its guest is made of. The kernel is only unpacked: it is never installed on this machine.
apt_install qemu-system-x86 busybox-static e2fsprogs xfsprogs

kernel=$TOOLS/kernel
[ -f "$kernel/vmlinuz" ] && exit
rm -rf "$kernel"
mkdir -p "$kernel"
cd "$kernel" || exit
package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
if [ -z "$package" ]; then
  echo "The tuning test needs Debian's linux-image-cloud-amd64, which apt does not know. Try apt-get update." >&2
  exit 1
fi
apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"
dpkg-deb -x ./*.deb package
mv package/boot/vmlinuz-* vmlinuz
