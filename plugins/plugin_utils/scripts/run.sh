#!/bin/sh
# shellcheck disable=SC2154 # cache.sh comes first
# Arguments: the module, then MACHINE-SHA256:SIZE for each build. Input: the module's arguments.
module=$1
shift
machine=$(uname -sm)
machine=${machine#Linux }

run_from() {
    program=$held/kubejoin-${build%:*}
    # shellcheck disable=SC3067 # dash and busybox have -O
    hold "$1" && [ -x "$program" ] && [ -O "$program" ] || return 1
    # Any write since the upload has changed the time that upload.sh set.
    case $(stat -c %a:%s:%Y "$held" "$program") in
    700:*[!0-9]700:"${build#*:}":1000000000 | 2700:*[!0-9]700:"${build#*:}":1000000000) ;;
    *) return 1 ;;
    esac
    [ -n "$passing" ] || exec "$program" "$module"
    # Open, the program outlives its folder, so not even a killed task leaves it behind.
    exec 4<"$program"
    rm -f "$program" && rmdir "$1"
    exec /proc/self/fd/4 "$module"
}

for build in "$@"; do
    [ "${build%-*}" != "$machine" ] || each_folder run_from
done
# Ansible takes input that is left unread for a lost connection.
cat >/dev/null
echo "kubejoin-miss $machine"
