//! In every kind of token and in a manifest, only the address changes, and only once.

use std::io::Read;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use join_core::kubeadm::bind;
use join_core::kubeadm::component::Component;
use join_core::token::{JoinToken, trim};
use join_core::{Endpoint, base64};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use crate::support::{hash, parsed, reason, seeded};

const FORMER: &str = "198.51.100.1:6443";
const ANY_SERVER: &str =
    r"([a-z]{1,8}\.example\.com|203\.0\.113\.[1-9]|\[2001:db8::[1-9a-f]\]):[1-9][0-9]{0,3}";

/// `SERVER` marks the value to change, and `OLD` the same text where it must stay.
const JOINS: [&str; 5] = [
    "kubeadm join SERVER --token TOKEN --discovery-token-ca-cert-hash HASH\n",
    "# was OLD\n$ sudo kubeadm join --token=TOKEN \\\n    'SERVER' \\\n    --control-plane # OLD\n",
    "kind: JoinConfiguration\ndiscovery:\n  bootstrapToken:\n    apiServerEndpoint: 'SERVER' # OLD\n    token: TOKEN\n",
    "{\"kind\": \"JoinConfiguration\", \"was\": \"OLD\",\n\"discovery\": {\"bootstrapToken\": {\"apiServerEndpoint\": \"SERVER\"}}}",
    "clusters:\n- name: 'OLD'\n  cluster:\n    server: https://SERVER\nusers:\n- user: {token: TOKEN}\n",
];

const MANIFESTS: [&str; 2] = [
    "spec:\n  containers:\n  - command:\n    - kube-scheduler\n    - --bind-address=HOST # 198.51.100.1\n    \
     - --master=198.51.100.1\n    livenessProbe:\n      httpGet:\n        host: HOST\n        path: /livez\n",
    "{\"spec\": {\"containers\": [{\"name\": \"kube-scheduler\", \"args\": [\"--bind-address\", \"HOST\"],\n\
     \"startupProbe\": {\"httpGet\": {\"path\": \"/livez\", \"host\": \"HOST\"}}}]}}",
];

/// The ways in which an editor may save the same text.
fn any_saving() -> impl Strategy<Value = (&'static str, &'static str, &'static str)> {
    (select(vec!["", "\u{feff}", "\n\n"]), select(vec!["", "  "]), select(vec!["\n", "\r\n"]))
}

fn saved(text: &str, (start, indent, line_end): (&str, &str, &str)) -> String {
    text.lines().fold(start.to_owned(), |all, line| all + indent + line + line_end)
}

fn case(distribution: &str, index: usize) -> Value {
    let cases: Value = parsed(include_str!("../../../../tests/cases/tokens.json"));
    cases[distribution][index].clone()
}

fn wrapped(token: &str, width: usize) -> String {
    token.as_bytes().chunks(width).map(|line| String::from_utf8_lossy(line) + "\n").collect()
}

fn rewritten(source: &str, server: &Endpoint) -> String {
    JoinToken::parse(source).unwrap().with_server(server).unwrap()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_kubeadm_join(layout in select(JOINS.to_vec()), saving in any_saving(), server in ANY_SERVER) {
        let filled = |server| {
            let text = layout.replace("SERVER", server).replace("OLD", FORMER).replace("HASH", &hash('a'));
            saved(&text.replace("TOKEN", "abcdef.notarealsecret00"), saving)
        };
        let once = rewritten(&filled(FORMER), &parsed(&server));
        prop_assert_eq!(&once, &filled(&server));
        prop_assert_eq!(rewritten(&once, &parsed(&server)), once);
    }

    #[test]
    fn a_k0s_token(index in 0..2usize, width in 20..2000usize, saving in any_saving(), server in ANY_SERVER) {
        let case = case("k0s", index);
        let document = saved(case["kubeconfig"].as_str().unwrap(), saving);
        let mut packed = Vec::new();
        GzEncoder::new(document.as_bytes(), Compression::fast()).read_to_end(&mut packed).unwrap();
        let source = saved(&wrapped(&base64::encode(&packed), width), saving);
        prop_assert_eq!(trim(&source).replace(['\r', '\n'], ""), base64::encode(&packed));
        let once = rewritten(&source, &parsed(&server));
        let unpacked = std::io::read_to_string(GzDecoder::new(&*base64::decode(&once).unwrap())).unwrap();
        prop_assert_eq!(unpacked, document.replace(case["server"].as_str().unwrap(), &format!("https://{server}")));
        prop_assert_eq!(rewritten(&once, &parsed(&server)), once);
    }

    #[test]
    fn a_wrapped_k3s_token_is_joined_only_if_its_password_was_generated(width in 20..80usize, saving in any_saving()) {
        let token = |credential| format!("K10{}::{credential}", "a".repeat(64));
        let read = |text: &str| reason(JoinToken::parse_for(text, None, Some(&parsed(FORMER))));
        for generated in ["server:0123456789abcdef0123456789abcdef", "abcdef.notarealsecret00"].map(token) {
            let source = saved(&wrapped(&generated, width), saving);
            prop_assert_eq!((read(&source), trim(&source)), ("ok".to_owned(), generated));
        }
        let chosen = token("server:two words, and perhaps more");
        prop_assert_eq!(&trim(&chosen), &chosen);
        prop_assert_eq!(read(&saved(&wrapped(&chosen, width), saving)), "invalid_token");
    }

    #[test]
    fn a_manifest(layout in select(MANIFESTS.to_vec()), saving in any_saving(), host in r"203\.0\.113\.[1-9]|2001:db8::[1-9a-f]") {
        let filled = |host| saved(&layout.replace("HOST", host), saving);
        let once = bind::mend(Component::Scheduler, &filled("198.51.100.1"), parsed(&host)).unwrap();
        prop_assert_eq!(&once, &filled(&host));
        prop_assert_eq!(bind::mend(Component::Scheduler, &once, parsed(&host)).unwrap(), once);
    }
}
