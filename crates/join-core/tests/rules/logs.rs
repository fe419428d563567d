//! What a failure shows of a log.

use join_core::logs::{errors, redacted};

#[test]
fn only_the_last_errors_are_shown() {
    let log = "E1228 10:00:00.1 1 run.go:72] first\nI1228 10:00:01.1 1 run.go:72] fine\n\
               2026-12-28T10:00:02Z stderr F E1228 10:00:02.1 1 run.go:72] cannot bind\n\
               2026-12-28T10:00:03Z stderr F {\"level\":\"info\"}\n{\"level\":\"fatal\",\"msg\":\"no peers\"}\n";
    let shown = errors(log, 2);
    assert!(
        shown.len() == 2 && shown[0].ends_with("cannot bind") && shown[1].contains("no peers"),
        "{shown:?}"
    );
}

#[test]
fn no_secret_is_shown() {
    let cases = [
        ("token \"abcdef.0123456789abcdef\" is unknown", "token \"(hidden)\" is unknown"),
        ("--token=K10ab::server:word", "--token=(hidden)"),
        (
            "via http://user:p@ss@proxy.example.com:3128 failed",
            "via http://(hidden)@proxy.example.com:3128 failed",
        ),
        ("key 00ff00ff, password given-word", "key (hidden), password (hidden)"),
        ("dial tcp 198.51.100.11:6443: refused", "dial tcp 198.51.100.11:6443: refused"),
    ];
    for (text, shown) in cases {
        assert_eq!(redacted(text, &["00ff00ff", "K10cd::node:given-word"]), shown);
    }
}
