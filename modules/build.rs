//! Keeps the release program within its budgets of size and memory, whoever builds it.

use std::env::var;
use std::process::Command;

const LINKER_SCRIPTS: [&str; 2] = ["no-unwind-tables.ld", "link-order.ld"];
/// An older static glibc would not apply packed relocations.
const PACKING_GLIBC: (u32, u32) = (2, 36);

fn main() {
    for script in LINKER_SCRIPTS {
        println!("cargo::rerun-if-changed={script}");
    }
    // aarch64's static start-up code refers to the tables, so that build keeps them.
    if var("PROFILE").as_deref() == Ok("release")
        && var("TARGET").as_deref() == Ok("x86_64-unknown-linux-gnu")
    {
        for script in LINKER_SCRIPTS {
            println!("cargo::rustc-link-arg-bins=-T{}/{script}", env!("CARGO_MANIFEST_DIR"));
        }
        if var("HOST") == var("TARGET") && glibc().is_some_and(|version| version >= PACKING_GLIBC) {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
}

fn glibc() -> Option<(u32, u32)> {
    let printed =
        String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = printed.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
