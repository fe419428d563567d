//! Keeps the release program within its size budget, whoever builds it.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=no-unwind-tables.ld");
    // aarch64's static start-up code refers to the tables, so that build keeps them.
    if var("PROFILE").as_deref() == Ok("release")
        && var("TARGET").as_deref() == Ok("x86_64-unknown-linux-gnu")
    {
        println!("cargo::rustc-link-arg-bins=-T{}/no-unwind-tables.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
