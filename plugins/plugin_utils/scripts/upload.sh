#!/bin/sh
# shellcheck disable=SC2154 # cache.sh comes first
# Arguments: the CPU and the program's SHA-256. Input: the program.
machine=$1
sha256=$2
name=kubejoin-$machine-$sha256
umask 077

# shellcheck disable=SC2329 # a trap calls it
tidy() {
    rm -f "$draft"
    [ -z "$passing" ] || rmdir "$folder" 2>/dev/null
}

# On a noexec mount, no file counts as executable.
# shellcheck disable=SC2329 # each_folder calls it
start_draft_in() {
    folder=$1
    mkdir -p "$folder" && hold_private "$folder" && draft=$(mktemp "$held/.draft.XXXXXX") || return 1
    chmod 700 "$draft" && [ -x "$draft" ] && return
    tidy
    return 1
}

if ! each_folder start_draft_in; then
    cat >/dev/null
    echo "no cache folder is writable, executable and private (mode 0700); the last one tried was $folder."
    exit 1
fi
trap tidy EXIT
cat >"$draft" || cat >/dev/null
if [ "$(sha256sum <"$draft")" != "$sha256  -" ]; then
    echo "the copy in $folder does not match its checksum."
    exit 1
fi
# 1000000000 seconds after the epoch, as run.sh expects.
TZ=UTC0 touch -t 200109090146.40 "$draft" && mv -f "$draft" "$held/$name" || exit 1
# Another CPU's build may serve a host that shares this home.
# A draft that is young, or has just been dated back, may be another fork's.
find "$held" -maxdepth 1 -type f ! -name "$name" \
    \( -name "kubejoin-$machine-*" -o -name '.draft.*' -mmin +60 -mtime -3650 \) -exec rm -f {} + 2>/dev/null
exit 0
