#!/bin/sh
# Arguments: a Debian root, a scratch folder that holds key.pub, a port. Runs as the first process of new namespaces.
set -eu
lower=$1
folder=$2
port=$3
root=$folder/root

mkdir "$folder/changes" "$root"
mount -t tmpfs tmpfs "$folder/changes"
mkdir "$folder/changes/upper" "$folder/changes/work"
mount -t overlay overlay -o "lowerdir=$lower,upperdir=$folder/changes/upper,workdir=$folder/changes/work" "$root"
chmod 755 "$root"
mount -t proc proc "$root/proc"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
for device in null zero random urandom tty; do
    touch "$root/dev/$device"
    mount --bind "/dev/$device" "$root/dev/$device"
done
mkdir -p "$root/dev/pts" "$root/run/sshd"
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"

hostname managed
echo "127.0.0.1 localhost managed" >"$root/etc/hosts"
echo "nameserver 127.0.0.1" >"$root/etc/resolv.conf"
echo "Defaults logfile=/var/log/sudo.log, loglinelen=0, !syslog" >"$root/etc/sudoers.d/log"
install -m 644 "$folder/key.pub" "$root/etc/ssh/authorized_keys"
cat >"$root/etc/ssh/sshd_config" <<END
ListenAddress 127.0.0.1:$port
AuthorizedKeysFile /etc/ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
MaxSessions 100
MaxStartups 100
PerSourcePenalties no
Subsystem sftp internal-sftp
END
# The shell stays, to reap the orphans.
chroot "$root" /usr/sbin/sshd -D -e &
wait
