#!/bin/sh
# Argument: the program's SHA-256. Input: the program.
sha256=$1
umask 077
trap 'rm -f "$draft"' EXIT

# On a noexec mount, no file counts as executable.
# shellcheck disable=SC2329 # each_folder calls it
start_draft_in() {
    folder=$1
    mkdir -p "$folder" && is_private "$folder" && draft=$(mktemp "$folder/.draft.XXXXXX") &&
        chmod 700 "$draft" && { [ -x "$draft" ] || ! rm "$draft"; }
}

if ! each_folder start_draft_in; then
    cat >/dev/null
    echo "no cache folder is writable, executable and private (mode 0700); the last one tried was $folder."
    exit 1
fi
cat >"$draft" || cat >/dev/null
if [ "$(sha256sum <"$draft")" != "$sha256  -" ]; then
    echo "the copy in $folder does not match its checksum."
    exit 1
fi
mv -f "$draft" "$folder/kubejoin-sha256-$sha256" || exit 1
# A young draft may be another fork's.
find "$folder" -maxdepth 1 -type f ! -name "kubejoin-sha256-$sha256" \
    \( -name 'kubejoin-sha256-*' -o -name '.draft.*' -mmin +60 \) -exec rm -f {} + 2>/dev/null
exit 0
