#!/bin/sh
# Runs on a prepared node, and turns its Kubernetes programs into a package that is laid out as upstream's are.
set -eu

root=/var/tmp/package
units=$root/usr/lib/systemd/system
mkdir -p $root/DEBIAN $root/usr/bin $units
mv /usr/local/bin/kubeadm /usr/local/bin/kubelet /usr/local/bin/kubectl $root/usr/bin
systemctl disable kubelet
mv /etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.d $units
sed -i 's#/usr/local/bin#/usr/bin#; /^# /d' $units/kubelet.service $units/kubelet.service.d/*
printf 'Package: kubeadm\nVersion: 1\nArchitecture: all\nMaintainer: lab\nDescription: Kubernetes\n' >$root/DEBIAN/control
dpkg-deb -Znone --build $root $root.deb
rm -r $root
dpkg --install $root.deb
rm $root.deb
systemctl enable kubelet
