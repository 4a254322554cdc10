# Real SSH hosts in network namespaces.
apt_install openssh-client openssh-server iproute2
