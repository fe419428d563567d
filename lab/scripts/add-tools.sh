#!/bin/sh
# Runs in a copy of the cloud image, and installs what the lab itself needs. No service starts by itself.
set -eu

printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    busybox-static containerd haproxy keepalived nftables tinyproxy-bin
systemctl disable containerd haproxy keepalived
rm /usr/sbin/policy-rc.d
