#!/bin/sh
# Usage: build-root.sh SUITE FOLDER
# Builds a Debian system that has nothing which a cloud image lacks.
set -eu

packages="systemd systemd-sysv dbus openssh-server sudo python3 python3-apt iproute2 procps curl
    ca-certificates"
# Downloaded but not installed: that is the work of the role under test, or of a test.
offered_packages="busybox-static conntrack containerd containernetworking-plugins ethtool haproxy
    iptables keepalived nftables runc socat tinyproxy-bin"

# Nodes reach no mirror, so apt gets a repository on their own disk.
offer_packages() {
    repository=$1/srv/packages
    mkdir -p "$repository/partial"
    # shellcheck disable=SC2086
    APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only \
        -o Dir::Cache::archives="$repository" $offered_packages
    cd "$repository"
    rm -r partial lock
    for download in *.deb; do
        # apt would decode the %3a of a version's epoch and miss the file.
        file=${download%%_*}.deb
        mv "$download" "$file"
        dpkg-deb --field "$file"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
            "$file" "$(stat -c %s "$file")" "$(sha256sum "$file" | cut -d ' ' -f 1)"
    done >Packages
}

if [ "$1" = --customize ]; then
    offer_packages "$2"
    chroot "$2" useradd --create-home --shell /bin/sh --password '*' lab
    exit
fi

# A private mount namespace, so that an interrupted build leaves nothing mounted.
unshare --mount "${0%/*}/mmdebstrap.sh" --mode=root --variant=apt --include="$packages" \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --customize-hook="'$0' --customize \"\$1\"" "$1" "$2"
rm -f "$2"/etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/packages ./' >"$2/etc/apt/sources.list"
