#!/usr/bin/env bash
# The first process of a test host, in its own network, process and mount namespaces. $1 holds its files.
# $2, if given, is a directory on which to mount a tmpfs.
set -eu
mount -t tmpfs tmpfs /run
mkdir /run/sshd
mount --bind "$1/passwd" /etc/passwd
[ $# = 1 ] || mount --mkdir -t tmpfs tmpfs "$2"
ip link set lo up
exec /usr/sbin/sshd -D -e -f "$1/sshd_config"
