#!/bin/sh
# A fake of GRUB, which the guest lacks: the test boots the kernel with what this writes.
GRUB_CMDLINE_LINUX=
for file in /etc/default/grub.d/*.cfg; do
  # shellcheck source=/dev/null
  if [ -e "$file" ]; then . "$file"; fi
done
echo "$GRUB_CMDLINE_LINUX" >/boot/grub/grub.cfg
