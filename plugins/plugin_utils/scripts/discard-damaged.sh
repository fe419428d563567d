#!/bin/sh
# Removes the copies whose content is not what their names say.
discard_in() {
    is_private "$1" || return 1
    for program in "$1"/kubejoin-sha256-*; do
        if [ -f "$program" ] && [ "$(sha256sum <"$program")" != "${program##*-}  -" ]; then
            rm -f "$program" && echo kubejoin-damaged
        fi
    done
    return 1
}

each_folder discard_in || true
