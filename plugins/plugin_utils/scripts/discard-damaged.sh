#!/bin/sh
# shellcheck disable=SC2154 # cache.sh comes first
# Removes the copies whose content is not what their names say.
discard_in() {
    hold_private "$1" || return 1
    for program in "$held"/kubejoin-*; do
        if [ -f "$program" ] && [ "$(sha256sum <"$program")" != "${program##*-}  -" ]; then
            rm -f "$program" && echo kubejoin-damaged
        fi
    done
    return 1
}

each_folder discard_in || true
