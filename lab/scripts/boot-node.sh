#!/bin/bash
# Usage: boot-node.sh DISK LAYER[:LAYER...] [IMAGE_STORE]
# Runs as PID 1 of a node's namespaces: mounts its file systems, then becomes systemd.
set -euo pipefail

disk=$1 layers=$2 image_store=${3:-}
init=(/lib/systemd/systemd)

mount_root() {
    mkdir -p "$disk"/{root,changes,work,kubelet}
    # volatile: the disk does not outlive the machine, so nothing needs to wait for a sync. The mark
    # that the last boot left warns of a crash of the machine, and there was none.
    rm -rf "$disk/work/work/incompat/volatile"
    mount -t overlay overlay "$disk/root" \
        -o "lowerdir=$layers,upperdir=$disk/changes,workdir=$disk/work,index=off,volatile"
    cd "$disk/root"
    mkdir -p var/lib/{containerd,kubelet,etcd}
    mount --bind "$disk/kubelet" var/lib/kubelet
    mount --mkdir --bind "$disk/memory" srv/memory
    for folder in containerd:711 etcd:700; do
        install -d -m "${folder#*:}" "srv/memory/${folder%:*}"
        mount --bind {srv/memory,var/lib}/"${folder%:*}"
    done
    mount -t tmpfs -o mode=755,nosuid,nodev,noexec tmpfs run
}

# Gives containerd a copy of the databases and links to the images, which all nodes share.
share_images() {
    local bulk=(io.containerd.content.v1.content/blobs/sha256
        io.containerd.snapshotter.v1.overlayfs/snapshots)
    mount --mkdir --bind -o ro "$image_store" srv/images
    [[ ! -e $disk/has-images ]] || return 0
    tar -C srv/images "${bulk[@]/#/--exclude=}" -c . | tar -C var/lib/containerd -x
    for folder in "${bulk[@]}"; do
        mkdir "var/lib/containerd/$folder"
        for entry in "srv/images/$folder"/*; do
            ln -s "/$entry" "var/lib/containerd/$folder/"
        done
    done
    touch "$disk/has-images"
}

# Only net.* belongs to the node. The rest is the machine's and becomes read-only.
mount_proc() {
    mount -t proc proc proc
    mount --bind proc/sys proc/sys
    mount --bind proc/sys/net proc/sys/net
    mount -o remount,bind,ro proc/sys
    # The kubelet insists on writing these, so it gets plain files to write to.
    for setting in vm/{overcommit_memory,panic_on_oom} \
        kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
        stand_in=$disk/${setting//\//.}
        cat "proc/sys/$setting" >"$stand_in"
        mount --bind "$stand_in" "proc/sys/$setting"
    done
    # Nor would it start if it saw the machine's swap.
    head -n 1 proc/swaps >"$disk/swaps"
    mount --bind "$disk/swaps" proc/swaps
    # Each boot has an ID of its own.
    cat proc/sys/kernel/random/uuid >"$disk/boot_id"
    mount --bind "$disk/boot_id" proc/sys/kernel/random/boot_id
}

# kubeadm reads it, and not every kernel has /proc/config.gz.
copy_kernel_config() {
    local config
    config=/boot/config-$(uname -r)
    [[ ! -e $config ]] || cp "$config" boot/
}

# Mirrors the machine's cgroup layout, v1 or v2.
mount_sys() {
    mount -t sysfs -o ro sysfs sys
    if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
        mount -t cgroup2 cgroup2 sys/fs/cgroup
        return
    fi
    # Debian 13's systemd runs on v1 only when told twice.
    init+=(systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1)
    mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
    while IFS=: read -r _ controllers _; do
        folder=sys/fs/cgroup/${controllers#name=}
        case $controllers in
        "") mount --mkdir -t cgroup2 cgroup2 sys/fs/cgroup/unified ;;
        name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "$folder" ;;
        *) mount --mkdir -t cgroup -o "$controllers" cgroup "$folder" ;;
        esac
    done </proc/self/cgroup
    mount -o remount,ro sys/fs/cgroup
}

mount_dev() {
    mount -t tmpfs -o mode=755 tmpfs dev
    cp -a /dev/{null,zero,full,random,urandom,tty} dev/
    mount --mkdir -t tmpfs tmpfs dev/shm
    mount --mkdir -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    ln -s null dev/kmsg
}

mount_root
[[ -z $image_store ]] || share_images
mount_proc
mount_sys
mount_dev
copy_kernel_config
mkdir .machine
pivot_root . .machine
hash -r
umount --lazy /.machine
rmdir /.machine
mount --make-rshared /
exec env -i container=lab "${init[@]}"
