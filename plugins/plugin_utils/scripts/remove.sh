#!/bin/sh
# Leaves nothing of the program on the host.
remove_from() {
    is_private "$1" && rm -f "$1"/kubejoin-sha256-* && rmdir "$1" 2>/dev/null
    return 1
}

each_folder remove_from || true
