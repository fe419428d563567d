#!/bin/sh
# Builds the program, for make and for an install that holds none. Run it in the collection's root.
# Arguments: the file to write, then Rust's name of the target if it is not this machine's.
set -eu
program=$1
target=${2:-}
work=${CARGO_TARGET_DIR:-target}

# Only the final link is static. Given to every crate, the flag would break the derive macros.
# The outliner shares repeated instructions, which keeps the program within its budget.
cargo rustc --locked --release --package kubejoin --target-dir "$work" ${target:+--target "$target"} \
    -- -C target-feature=+crt-static -C llvm-args=--enable-machine-outliner=always
install -D "$work/$target/release/kubejoin" "$program"
# A build counts once its checksum is there.
cd "$(dirname "$program")"
name=$(basename "$program")
sha256sum "$name" >".$name.draft"
mv ".$name.draft" "$name.sha256"
