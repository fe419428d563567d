//! Edits that leave every other byte as it is.

use join_core::yaml;

use crate::support::reason;

#[test]
fn a_replacement_is_quoted_only_where_it_must_be() {
    for (source, new, expected) in [
        ("a: old # old\nb: old\n", "new", "a: new # old\nb: old\n"),
        ("a: old\n", "[2001:db8::1]:6443", "a: \"[2001:db8::1]:6443\"\n"),
        ("a: 'old'\n", "[2001:db8::1]:6443", "a: '[2001:db8::1]:6443'\n"),
        ("a: old\n", "true", "a: \"true\"\n"),
        ("a: old\n", "x\nb: y", "a: \"x\\nb: y\"\n"),
        ("é: ü\na: old\n---\na: old\n", "new", "é: ü\na: new\n---\na: old\n"),
    ] {
        assert_eq!(yaml::replace(source, "/0/a", new).unwrap(), expected);
    }
}

#[test]
fn an_item_is_appended_in_the_lists_own_style() {
    for (source, new, expected) in [
        ("a:\n  - x # note\nb: x\n", "--y=1", "a:\n  - x # note\n  - --y=1\nb: x\n"),
        ("a:\r\n- 'x'\r\n", "y", "a:\r\n- 'x'\r\n- y\r\n"),
        ("a:\n- x", "y", "a:\n- x\n- y"),
        ("a: [w, 'x']\n", "y", "a: [w, 'x', \"y\"]\n"),
        ("a:\n- x\n", "--bind-address=::", "a:\n- x\n- \"--bind-address=::\"\n"),
        ("a:\n- x\n", "--bind-address=2001:db8::", "a:\n- x\n- \"--bind-address=2001:db8::\"\n"),
    ] {
        assert_eq!(yaml::append(source, "/0/a", new).unwrap(), expected);
    }
}

#[test]
fn a_key_is_inserted_after_its_sibling() {
    for (source, new, expected) in [
        ("a:\n  path: /livez\n  port: 1\n", "x", "a:\n  path: /livez\n  host: x\n  port: 1\n"),
        ("a:\n  path: /livez\n", "[::1]:1", "a:\n  path: /livez\n  host: \"[::1]:1\"\n"),
        (r#"{"a": {"path": "/livez"}}"#, "x", r#"{"a": {"path": "/livez", "host": "x"}}"#),
    ] {
        assert_eq!(yaml::insert(source, "/0/a", "path", "host", new).unwrap(), expected);
    }
}

#[test]
fn an_edit_that_would_change_anything_else_is_refused() {
    for source in ["a: &x old\nb: *x\n", "b: &x old\na: *x\n", "a: \"\\x6fld\"\n", "a: [old]\n", "b: old\n"] {
        assert_eq!(reason(yaml::replace(source, "/0/a", "new")), "invalid_argument", "{source:?}");
    }
}

#[test]
fn broken_yaml_is_refused_without_being_quoted() {
    for source in ["a: [hunter2", "hunter2: 1\nhunter2: 2\n", "a: *hunter2", "a: 1\n---\n\thunter2: {"] {
        assert!(!yaml::parse(source).unwrap_err().msg.contains("hunter2"), "{source:?}");
    }
}

#[test]
fn an_anchor_that_is_defined_twice_is_refused_rather_than_misread() {
    assert_eq!(reason(yaml::parse("w: &x 1\nx: &x 2\ny: &y 3\na: *x\n")), "invalid_argument");
    assert_eq!(yaml::parse("a: &x 1\n---\nb: &x 2\na: *x\n").unwrap()[1]["a"], 2);
}

#[test]
fn depth_and_size_are_limited_with_aliases_written_out() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let copied = |copies| format!("a: &x [{}]\nb: [{}]", "0,".repeat(999), "*x,".repeat(copies));
    for (within, beyond) in [(nested(64), nested(65)), (copied(98), copied(99))] {
        assert_eq!([within, beyond].map(|text| reason(yaml::parse(&text))), ["ok", "too_large"]);
    }
    assert_eq!(reason(yaml::parse("a: &x [*x]")), "too_large");
    assert_eq!(reason(yaml::parse(&format!("a: '{}'", "[".repeat(99)))), "ok");
}
