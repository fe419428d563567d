#!/bin/sh
# Goes in front of each of the other scripts. $1 is the operator's cache folder, or empty.
chosen=$1
shift

# Calls $1 with each folder that may hold the program, until a call succeeds.
each_folder() {
    if [ -n "$chosen" ]; then
        "$1" "$chosen"
    else
        "$1" "$HOME/.cache/kubejoin" || "$1" "/var/tmp/kubejoin-$(id -u)" || "$1" "/tmp/kubejoin-$(id -u)"
    fi
}

# Whether no other user can have written to the folder. A symlink's mode is 777.
is_private() {
    # shellcheck disable=SC3067 # dash and busybox have -O
    [ -O "$1" ] && [ "$(stat -c %A "$1")" = drwx------ ]
}
