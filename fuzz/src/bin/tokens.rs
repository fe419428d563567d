//! Tokens of every kind. A rewrite names the new server and changes nothing else, a second one
//! changes nothing, and a trimmed token means the same.
#![no_main]

use std::io::Read;

use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder};
use join_core::distro::Distribution;
use join_core::pki::CaBundle;
use join_core::token::supervisor::SupervisorToken;
use join_core::token::{JoinToken, trim};
use join_core::{Endpoint, base64};
use kubejoin_fuzz::{assert_keeps_secret, assert_one_splice, replacements};

libfuzzer_sys::fuzz_target!(|text: &str| {
    token(text);
    // A mutated k0s token fails gzip's checksum, so its content is mutated and then packed.
    if text.contains("-bootstrap") {
        token(&pack(text));
    }
    supervisor_token(text);
    if let Ok(bundle) = CaBundle::from_pem(text) {
        assert_eq!(CaBundle::from_pem(&bundle.to_pem()).unwrap().hashes, bundle.hashes);
    }
});

fn token(source: &str) {
    let Ok(token) = JoinToken::parse(source) else { return };
    assert_eq!(token.with_server(&token.server).unwrap(), source);
    assert_names(&trim(source), &token, &token.server);
    for server in replacements().into_iter().filter(|server| *server != token.server) {
        let Ok(rewritten) = token.with_server(&server) else { continue };
        assert_eq!(assert_names(&rewritten, &token, &server).with_server(&server).unwrap(), rewritten);
        match token.distribution() {
            Distribution::K0s => assert_one_splice(&unpack(source), &unpack(&rewritten), &server.to_string()),
            _ if token.kubelet_keeps_server() => assert_one_splice(source, &rewritten, &server.to_string()),
            _ => assert_one_splice(source, &rewritten, &server.authority()),
        }
    }
}

#[track_caller]
fn assert_names(text: &str, original: &JoinToken, server: &Endpoint) -> JoinToken {
    let token = JoinToken::parse(text).unwrap();
    assert_eq!(
        (token.distribution(), token.role, token.id()),
        (original.distribution(), original.role, original.id())
    );
    assert_eq!(&token.server, server);
    token
}

fn supervisor_token(text: &str) {
    match SupervisorToken::parse(text) {
        Ok(token) => {
            assert_keeps_secret(&token);
            let trimmed = SupervisorToken::parse(&trim(text)).unwrap();
            assert_eq!(
                (trimmed.has_hash(), trimmed.joins_only_workers()),
                (token.has_hash(), token.joins_only_workers())
            );
        }
        Err(fault) => assert_keeps_secret(&fault),
    }
    // No bundle that a server can offer has this hash.
    let token = SupervisorToken::parse(&format!("K10{}::node:password", "0".repeat(64))).unwrap();
    assert!(token.trusted(text).is_err());
}

fn pack(document: &str) -> String {
    let mut packed = Vec::new();
    GzEncoder::new(document.as_bytes(), Compression::none()).read_to_end(&mut packed).unwrap();
    base64::encode(packed)
}

fn unpack(token: &str) -> String {
    let packed = base64::decode(&trim(token)).unwrap();
    std::io::read_to_string(MultiGzDecoder::new(packed.as_slice())).unwrap()
}
