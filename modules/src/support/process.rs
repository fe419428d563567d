//! Settings of the whole process, made before anything else runs.

use std::io::Write;

use ansible_module::Failure;

pub fn prepare() {
    take_no_backtraces();
    use_only_built_in_resolvers();
    std::panic::set_hook(Box::new(|panic| {
        // A panic's own text may quote its input, so only its place is told.
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let failure =
            Failure::new("internal_error", format!("kubejoin crashed at {place}"), "Please report this.");
        let _ = writeln!(std::io::stdout(), "{}", failure.into_result());
        std::process::exit(1);
    }));
}

/// With `RUST_BACKTRACE` in the host's environment every error would take one, and a release has no
/// tables to take it from (see `build.rs`).
#[expect(unsafe_code, reason = "the environment is the only switch")]
fn take_no_backtraces() {
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("RUST_LIB_BACKTRACE", "0") };
}

/// A static glibc still loads the host's name-service libraries, and crashes on those of another
/// glibc version. These two sources are built in.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "glibc offers this setting only as a C function")]
fn use_only_built_in_resolvers() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    // SAFETY: both are static C strings, and no other thread exists yet.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}

#[cfg(not(all(target_env = "gnu", target_feature = "crt-static")))]
fn use_only_built_in_resolvers() {}
