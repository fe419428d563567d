//! Edits to a local proxy's configuration, and to the names in kubeadm's.

use join_core::Endpoint;
use join_core::kubeadm::local_proxy::{Kind, Proxy, StaticPod};
use join_core::kubeadm::names;
use join_core::yaml;

use crate::support::parsed;

fn servers(addresses: &[&str]) -> Vec<Endpoint> {
    addresses.iter().map(|address| parsed(&format!("https://{address}"))).collect()
}

#[test]
fn a_list_is_read_back_and_can_be_replaced() {
    let (old, new) = (
        servers(&["198.51.100.11:6443", "[2001:db8::1]:6443"]),
        servers(&["[2001:db8::1]:6443", "cp.test:7443"]),
    );
    for kind in Kind::ALL {
        let proxy = Proxy { kind, image: Some("image".into()), port: 8443 };
        let configuration = proxy.configuration(&old);
        let pod =
            StaticPod::of(serde_json::from_str(&proxy.manifest("image", &configuration)).unwrap()).unwrap();
        let found = pod.installed(&configuration).unwrap();
        assert_eq!((&found.proxy, &found.servers), (&proxy, &old));

        let edited = kind.with_servers(&configuration, &new).unwrap();
        assert_eq!(edited, proxy.configuration(&new));
        // A run that was killed between the two files has left a pod with the old list.
        assert_eq!(pod.installed(&edited).unwrap().servers, []);
    }
}

#[test]
fn another_writers_lines_stay() {
    let written = "backend api\r\n  server first 198.51.100.11:6443 check inter 9s\r\n  server gone 198.51.100.12:6443\r\n# end\r\n";
    let edited = Kind::Haproxy.with_servers(written, &servers(&["198.51.100.11:6443"])).unwrap();
    assert_eq!(edited, written.replace("  server gone 198.51.100.12:6443\r\n", ""));
}

#[test]
fn names_are_added_to_any_form_of_the_clusters_configuration() {
    // Each with whether it keeps its form.
    let forms = [
        ("apiServer: {}\n", true),
        ("apiServer:\n  certSANs:\n  - old\n", true),
        ("apiServer:\n  extraArgs:\n  - name: flag\n    value: \"on\"\n", true),
        ("apiServer:\n  certSANs: [old]\n", false),
        ("", false),
    ];
    for (form, is_kept) in forms {
        let edited =
            names::added_to(&format!("{form}kind: ClusterConfiguration\n"), &[parsed("*.Example.com")])
                .unwrap();
        let listed = names::in_configuration(&yaml::parse(&edited).unwrap()[0]);
        assert_eq!(
            (listed[0].as_str(), listed.len()),
            ("*.example.com", 1 + usize::from(form.contains("old")))
        );
        assert_eq!(edited.ends_with("\nkind: ClusterConfiguration\n"), is_kept, "{edited}");
    }
}
