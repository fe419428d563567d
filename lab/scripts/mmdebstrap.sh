#!/bin/sh
# mmdebstrap ignores the machine's apt settings. This passes on the one that a machine has if its
# mirror is a snapshot, whose release files are past their date.
set -eu

check=true
eval "$(apt-config shell check Acquire::Check-Valid-Until/b)"
exec mmdebstrap --aptopt="Acquire::Check-Valid-Until \"$check\"" "$@"
