#!/bin/sh
# Goes in front of the scripts that run on a host. $1 is the operator's cache folder, or empty.
# $2 is empty, or the name of a folder that serves one task and is then removed.
chosen=$1
passing=$2
shift 2
# Without this line in the output, `become` never let the script start.
echo kubejoin-started

# Calls $1 with each folder that may hold the program, until a call succeeds.
each_folder() {
    if [ -n "$chosen" ]; then
        "$1" "$chosen${passing:+/$passing}"
    else
        "$1" "$HOME/${passing:-.cache/kubejoin}" ||
            "$1" "/var/tmp/${passing:-kubejoin-$(id -u)}" || "$1" "/tmp/${passing:-kubejoin-$(id -u)}"
    fi
}

# Opens the folder as $held, if it is this user's. Whoever may rename it cannot swap it after that.
held=/proc/self/fd/3/.
hold() {
    # shellcheck disable=SC3067 # dash and busybox have -O
    [ -d "$1" ] && [ ! -L "$1" ] && [ -r "$1" ] && exec 3<"$1" && [ -O $held ]
}

hold_private() {
    hold "$1" && case $(stat -c %a $held) in *700) ;; *) false ;; esac
}
