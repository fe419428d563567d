#!/bin/sh
# Arguments: the module, then MACHINE:SHA256:SIZE for each build. Input: the module's arguments.
module=$1
machine=$(uname -m)

run_from() {
    program=$1/kubejoin-sha256-${build%:*}
    # shellcheck disable=SC3067 # dash and busybox have -O
    [ -x "$program" ] && [ -O "$program" ] && is_private "$1" &&
        [ "$(stat -c %a:%s "$program")" = "700:${build#*:}" ] && exec "$program" "$module"
}

for build in "$@"; do
    if [ "${build%%:*}" = "$machine" ]; then
        build=${build#*:}
        each_folder run_from
    fi
done
# Ansible takes input that is left unread for a lost connection.
cat >/dev/null
echo "kubejoin-miss $machine"
