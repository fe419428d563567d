#!/bin/sh
# The one job of the virtual machine that lab/vm.py boots.
set -eu
exec >/dev/console 2>&1
export HOME=/root LANG=C.UTF-8 XDG_CACHE_HOME=/srv/cache ANSIBLE_NOCOLOR=1

echo "Linux $(uname -r), with $(stat --file-system --format=%T /sys/fs/cgroup) on /sys/fs/cgroup"
test -e /sys/fs/cgroup/cgroup.controllers
# With no network nothing can be built. The program is the machine's, and Ansible is Debian's.
make --directory=/srv/checkout --old-file=.venv/installed --old-file=bin/kubejoin-x86_64 \
    demo INVENTORY=lab/vm-inventory.yml
echo "make demo passed in the virtual machine"
