#!/bin/sh
# Usage: packages.sh fetch|install RELEASE FOLDER PROGRAM...
# Upgrades the packages that own the programs. `fetch` downloads them, and leaves the new kubeadm in FOLDER.
# The input is the environment, which may hold a proxy's password.
set -eu
action=$1 release=$2 folder=$3
shift 3
set -a
# shellcheck source=/dev/null
. /dev/stdin
set +a
exec </dev/null
umask 022

fail() {
    echo "$*" >&2
    exit 1
}

# Upstream has a repository for each minor release.
switch_repository() {
    grep -rlE 'stable:/v1\.[0-9]+' "$@" 2>/dev/null | while read -r file; do
        sed -i -E "s#((kubernetes|core):/stable:/v)1\.[0-9]+#\1${release%.*}#" "$file"
    done
}

apt_get() {
    DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get --yes --no-remove --allow-change-held-packages \
        -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold "$@"
}

with_apt() {
    if [ "$action" = fetch ]; then
        switch_repository /etc/apt/sources.list /etc/apt/sources.list.d
        apt-get update
        # An install lifts a hold, so the holds are noted while they are there.
        [ -e "$folder/holds" ] || { apt-mark showhold >"$folder/holds.draft" && mv "$folder/holds.draft" "$folder/holds"; }
    fi
    wanted=
    for package in $(dpkg-query --search "$@" | cut -d: -f1 | sort -u); do
        version=$(apt-cache madison "$package" | awk -v start="$release-" 'index($3, start) == 1 { print $3; exit }')
        wanted="$wanted $package=${version:-$(fail "No repository of this host has $package $release.")}"
    done
    # shellcheck disable=SC2086 # one word for each package
    if [ "$action" = install ]; then
        apt_get install $wanted
    else
        apt_get install --download-only $wanted
        (cd "$folder" && apt-get download $wanted)
        for archive in "$folder"/*.deb; do dpkg-deb --extract "$archive" "$folder/unpacked"; done
        find "$folder/unpacked" -type f -name kubeadm -exec mv {} "$folder/" \;
        rm -rf "$folder/unpacked" "$folder"/*.deb
    fi
}

# Upstream's repository file excludes these packages, in place of a hold. kubeadm itself runs nothing, so it goes first.
with_dnf() {
    [ "$action" = install ] || switch_repository /etc/yum.repos.d
    wanted=$(rpm --query --file --queryformat "%{NAME}-$release\n" "$@" | sort -u)
    # shellcheck disable=SC2086 # one word for each package
    if [ "$action" = install ]; then
        dnf install --assumeyes --setopt='disable_excludes=all,*' $wanted
    else
        dnf install --assumeyes --setopt='disable_excludes=all,*' --downloadonly $wanted
        dnf install --assumeyes --setopt='disable_excludes=all,*' "kubeadm-$release"
    fi
}

# An earlier run may have lost its power inside dpkg.
if [ -e "$folder/holds" ]; then DEBIAN_FRONTEND=noninteractive dpkg --force-confold --configure --pending; fi
if [ $# -gt 0 ]; then
    if dpkg-query --search "$1" >/dev/null 2>&1; then with_apt "$@"; else with_dnf "$@"; fi
fi
if [ "$action" = install ] && [ -s "$folder/holds" ]; then xargs apt-mark hold <"$folder/holds"; fi
