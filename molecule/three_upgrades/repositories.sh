#!/bin/sh
# Usage: repositories.sh RELEASE_URL VERSION...
# Runs on a prepared node. Packs each release as upstream does, a package for each program and a repository for each
# minor release. The first takes the place of the node's own programs, and is held.
set -eu
url=$1
shift
architecture=$(dpkg --print-architecture)
units=/var/tmp/units
mkdir $units
systemctl disable kubelet
mv /etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.d $units
sed -i 's#/usr/local/bin#/usr/bin#; /^# /d' $units/kubelet.service $units/kubelet.service.d/*
for version in "$@"; do
    repository=/srv/repositories/core:/stable:/v${version%.*}/deb
    mkdir -p "$repository"
    for name in kubeadm kubelet kubectl; do
        root=/var/tmp/package package=$repository/$name.deb
        rm -rf $root "/usr/local/bin/$name"
        mkdir -p $root/DEBIAN $root/usr/bin $root/usr/lib/systemd
        [ $name != kubelet ] || cp -r $units $root/usr/lib/systemd/system
        curl --fail --silent --output $root/usr/bin/$name "$url/v$version/bin/linux/$architecture/$name"
        chmod 755 $root/usr/bin/$name
        printf 'Package: %s\nVersion: %s-1.1\nArchitecture: %s\nMaintainer: lab\nDescription: Kubernetes\n' \
            $name "$version" "$architecture" >$root/DEBIAN/control
        dpkg-deb -Znone --build $root "$package"
        printf '%s\nFilename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' "$(cat $root/DEBIAN/control)" $name \
            "$(stat -c %s "$package")" "$(sha256sum <"$package" | cut -d' ' -f1)" >>"$repository/Packages"
    done
done
echo "deb [trusted=yes] copy:/srv/repositories/core:/stable:/v${1%.*}/deb/ ./" >/etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install --yes kubeadm kubelet kubectl
apt-mark hold kubeadm kubelet kubectl
systemctl enable kubelet
