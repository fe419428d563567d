//! The cluster's networks for pods and Services, in one IP family or both.

use ipnet::IpNet;
use serde_json::Value;

use crate::inventory::Inventory;
use crate::values::{listed, text_option};
use crate::{Fault, Note, Reason, Result, yaml};

pub const FLANNEL_CONFIG: &str = "/api/v1/namespaces/kube-flannel/configmaps/kube-flannel-cfg";

#[derive(Clone, Copy, Debug)]
pub struct Subnet(pub IpNet);

impl std::str::FromStr for Subnet {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        text.parse()
            .map(Self)
            .map_err(|_| Fault::invalid_argument("expected a network such as 203.0.113.0/24"))
    }
}
text_option!(Subnet);

impl Subnet {
    pub fn is_ipv6(&self) -> bool {
        self.0.addr().is_ipv6()
    }
}

/// The networks of the families in use. Those in `usual` may be of both already.
pub fn in_use(inventory: &Inventory, usual: &[Subnet], ipv6: &[Subnet]) -> Vec<Subnet> {
    if !inventory.uses_ipv4() && !ipv6.is_empty() {
        ipv6.to_vec()
    } else if inventory.is_dual_stack() && !usual.iter().any(Subnet::is_ipv6) {
        [usual, ipv6].concat()
    } else {
        usual.to_vec()
    }
}

/// Flannel exits on a Node whose range lies outside its own network. The Node is Ready, and no pod starts.
pub fn flannel_conflict(cluster: &Value, flannel: &Value) -> Option<String> {
    let settings: Value = serde_json::from_str(flannel["data"]["net-conf.json"].as_str()?).ok()?;
    let own: IpNet = settings["Network"].as_str()?.parse().ok()?;
    let pods = yaml::text(&cluster["networking"]["podSubnet"])?.split(',');
    let pods: Vec<IpNet> = pods.filter_map(|subnet| subnet.trim().parse().ok()).collect();
    (!pods.iter().any(|subnet| own.contains(subnet))).then(|| {
        format!("Flannel serves {own} and the pods' network is {}, so no pod gets an address", listed(pods))
    })
}

pub fn conflict_note(conflict: &str) -> Note {
    Reason::PodNetwork
        .because(conflict)
        .with_hint("Set `Network` in the manifest's net-conf.json to the pods' network.")
}
