#!/bin/sh
# ssh from the switch, the only place that reaches the nodes. The lab links this beside its
# ssh_config. The first ControlPath wins over Ansible's, so the lab knows which sockets to close.
state=${0%/*}
exec nsenter --net=/run/netns/kubejoin-switch \
    ssh -F "$state/ssh_config" -o "ControlPath=$state/sockets/%h" "$@"
