#!/bin/sh
# Usage: install.sh ENVIRONMENT_FILE FILE URL LOGIN_VARIABLE CHECKSUM DEST
# Verifies FILE, which is downloaded first if there is a URL, and puts it at DEST. If DEST ends in
# a slash, FILE is an archive and its programs go there. CHECKSUM may be a URL. No program is ever
# seen half written. get_url cannot do this, since it takes a proxy only from its command line.
set -eu
umask 022

file=$2 url=$3 login_variable=$4 checksum=$5 dest=$6
set -a
# shellcheck source=/dev/null
. "$1"
set +a

fail() {
    echo "$*" >&2
    exit 1
}

# The URL goes through a pipe, because it may hold a login.
fetch() {
    login=${login_variable:+$(printenv "$login_variable")@}
    printf 'url = "%s://%s%s"\n' "${1%%://*}" "$login" "${1#*://}" |
        curl --config - --globoff --fail --silent --show-error --location --retry 3 \
            --connect-timeout 30 --speed-limit 1 --speed-time 60 --output "$2" ||
        fail "Cannot download $1. Set a mirror, a proxy or kubejoin_binaries_dir."
}

folder=${dest%/*}
# Beside its destination, so that a rename puts each program in place.
unpacked=$folder/.kubejoin-unpacked
trap 'rm -rf "$file" "$file.sum" "$unpacked"' EXIT
mkdir -p "${file%/*}"

case $checksum in
*://*) fetch "$checksum" "$file.sum" ;;
*) echo "$checksum" >"$file.sum" ;;
esac
[ -z "$url" ] || fetch "$url" "$file"
actual=$(sha256sum <"$file")
actual=${actual%% *}
grep -qiw "${actual:?}" "$file.sum" || fail "The checksum of ${file##*/} is $actual, which does not match $checksum."

rm -rf "$unpacked"
mkdir -p "$unpacked"
case $dest in
*/) tar --extract --gzip --touch --no-same-owner --file "$file" --directory "$unpacked" ;;
*) install -m 755 "$file" "$unpacked/${dest##*/}" ;;
esac
# Backwards, so that containerd, by which a later run judges, comes after its shim.
find "$unpacked" -type f -perm -u+x | LC_ALL=C sort -r | while read -r program; do
    sync "$program"
    mv -f "$program" "$folder/"
    if [ -e /sys/fs/selinux/enforce ]; then restorecon "$folder/${program##*/}"; fi
done
