//! The three control-plane components, and where each of them listens.

use std::net::{IpAddr, Ipv6Addr};

use serde_json::Value;

use crate::distro::KUBEADM;
use crate::endpoint::BindAddress;
use crate::health::{Check, State};
use crate::{Address, Endpoint, Fault, Host, Result, yaml};

const ADVERTISE_ANNOTATION: &str = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    ApiServer,
    ControllerManager,
    Scheduler,
}

impl Component {
    pub const ALL: [Self; 3] = [Self::ApiServer, Self::ControllerManager, Self::Scheduler];

    pub fn name(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
        }
    }

    pub fn manifest_file(self) -> String {
        format!("{}.yaml", self.name())
    }

    pub fn check(self, state: State) -> Check {
        match self {
            Self::ApiServer => Check::for_state(state),
            Self::ControllerManager => Check::ok_at("/healthz"),
            Self::Scheduler => Check::ok_at("/livez"),
        }
    }

    fn default_port(self) -> u16 {
        match self {
            Self::ApiServer => KUBEADM.api_port,
            Self::ControllerManager => 10257,
            Self::Scheduler => 10259,
        }
    }

    /// The inventory variable that says where it listens.
    pub fn bind_variable(self) -> String {
        format!("{}_bind_address", self.name().replace('-', "_"))
    }

    pub(super) fn configuration_key(self) -> &'static str {
        match self {
            Self::ApiServer => "apiServer",
            Self::ControllerManager => "controllerManager",
            Self::Scheduler => "scheduler",
        }
    }
}

/// The container of a static pod.
pub struct Manifest {
    pub container: Value,
    /// The container's place, for [`yaml`] edits.
    pub place: String,
}

/// The occurrence of a flag that takes effect: the last.
pub struct Flag<'a> {
    pub value: &'a str,
    /// The place of the argument that holds the value.
    pub place: String,
    /// What precedes the value in that argument: `--name=`, or nothing.
    pub lead: &'a str,
}

impl Manifest {
    /// The address that kubeadm was given for this host's API server, whatever its flags say.
    pub fn own_advertise_address(source: &str) -> Option<IpAddr> {
        let documents = yaml::parse(source).ok()?;
        let endpoint = documents[0]["metadata"]["annotations"][ADVERTISE_ANNOTATION].as_str()?;
        endpoint.parse::<Address>().ok()?.host.ip()
    }

    pub fn parse(source: &str, container_name: &str) -> Result<Self> {
        let documents = yaml::parse(source)?;
        let containers = yaml::items(&documents[0]["spec"]["containers"]);
        let index = containers.iter().position(|container| container["name"] == container_name).unwrap_or(0);
        match containers.get(index).filter(|container| container.is_object()) {
            Some(container) => {
                Ok(Self { container: container.clone(), place: format!("/0/spec/containers/{index}") })
            }
            None => Err(Fault::invalid_argument("not a pod manifest: it has no container")),
        }
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<&str> {
        ["command", "args"]
            .iter()
            .flat_map(|list| yaml::items(&self.container[list]))
            .filter_map(Value::as_str)
            .collect()
    }

    pub fn flag(&self, name: &str) -> Option<Flag<'_>> {
        let arguments = ["command", "args"].into_iter().flat_map(|list| {
            let items = yaml::items(&self.container[list]).iter().enumerate();
            items.map(move |(index, item)| {
                (format!("{}/{list}/{index}", self.place), item.as_str().unwrap_or_default())
            })
        });
        let (bare, joined) = (format!("--{name}"), format!("--{name}="));
        let mut found = None;
        let mut previous = "";
        for (place, argument) in arguments {
            if argument.starts_with(&joined) {
                let (lead, value) = argument.split_at(joined.len());
                found = Some(Flag { value, place, lead });
            } else if previous == bare {
                found = Some(Flag { value: argument, place, lead: "" });
            }
            previous = argument;
        }
        found
    }
}

#[derive(Debug)]
pub struct Listener {
    bind: Option<BindAddress>,
    advertise: Option<BindAddress>,
    /// What kubeadm would have advertised, were it not for the shared configuration.
    own_advertise: Option<IpAddr>,
    port: u16,
}

impl Listener {
    pub fn from_manifest(component: Component, source: &str) -> Result<Self> {
        let manifest = Manifest::parse(source, component.name())?;
        let listener =
            Self::from_flags(component, |name| manifest.flag(name).map(|flag| flag.value.to_owned()))?;
        Ok(Self { own_advertise: Manifest::own_advertise_address(source), ..listener })
    }

    /// From a kubeadm configuration, v1beta3 or v1beta4, with kubeadm's own defaults.
    pub fn from_configuration(component: Component, source: &str) -> Result<Self> {
        let documents = yaml::parse(source)?;
        let kinds = ["ClusterConfiguration", "InitConfiguration", "JoinConfiguration"];
        let found = kinds.map(|kind| yaml::find_kind(&documents, kind).map(|(_, document)| document));
        if found.iter().all(Option::is_none) {
            return Err(Fault::invalid_argument("not a kubeadm configuration"));
        }
        let [cluster, init, join] = found.map(|document| document.unwrap_or(&Value::Null));
        let local = if init.is_null() {
            &join["controlPlane"]["localAPIEndpoint"]
        } else {
            &init["localAPIEndpoint"]
        };
        Self::from_flags(component, |name| {
            extra_argument(cluster, component, name).or_else(|| match (component, name) {
                (Component::ApiServer, "advertise-address") => scalar(&local["advertiseAddress"]),
                (Component::ApiServer, "secure-port") => {
                    scalar(&local["bindPort"]).filter(|port| port != "0")
                }
                _ => None,
            })
        })
    }

    fn from_flags(component: Component, flag: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let address = |name| {
            let parsed =
                flag(name).filter(|value| !value.is_empty()).map(|value| value.parse::<BindAddress>());
            parsed.transpose().map_err(|fault| fault.about(format!("--{name}")))
        };
        let port = flag("secure-port").map(|port| port.parse::<std::num::NonZeroU16>()).transpose();
        let port = port.map_err(|_| Fault::invalid_argument("--secure-port is no port from 1 to 65535"))?;
        Ok(Self {
            bind: address("bind-address")?,
            advertise: address("advertise-address")?,
            own_advertise: None,
            port: port.map_or(component.default_port(), u16::from),
        })
    }

    /// With no flag, it listens everywhere.
    pub fn bind_address(&self) -> BindAddress {
        self.bind.unwrap_or(BindAddress(Ipv6Addr::UNSPECIFIED.into()))
    }

    /// Where to dial it from its own host. The advertise address comes before loopback because
    /// the API server's certificate names it. `::` also listens on IPv4, for hosts that lack `::1`.
    pub fn endpoint(&self, is_local: impl Fn(IpAddr) -> bool) -> Endpoint {
        // An inherited advertise address would lead to another host's server.
        let advertise = match self.advertise.and_then(BindAddress::specific) {
            Some(ip) if !is_local(ip) => self.own_advertise.or(Some(ip)),
            advertise => advertise,
        };
        let specific = self.bind.and_then(BindAddress::specific).or(advertise);
        let ipv6_loopback = IpAddr::V6(Ipv6Addr::LOCALHOST);
        let use_ipv6 = self.bind.is_some_and(|bind| bind.0.is_ipv6()) && is_local(ipv6_loopback);
        Endpoint::new(
            specific.or(use_ipv6.then_some(ipv6_loopback)).map_or(Host::LOOPBACK, Host::Ip),
            self.port,
        )
    }
}

/// A manifest of kubeadm's with one more label. Any change has the kubelet replace the pod.
pub fn with_label(source: &str, key: &str, value: &str) -> Result<String> {
    yaml::replace(source, &format!("/0/metadata/labels/{}", key.replace('/', "~1")), value)
        .or_else(|_| yaml::insert(source, "/0/metadata/labels", "component", key, value))
}

/// A flag from a ClusterConfiguration.
pub fn extra_argument(cluster: &Value, component: Component, name: &str) -> Option<String> {
    let arguments = extra_arguments(&cluster[component.configuration_key()]);
    arguments.into_iter().rfind(|(flag, _)| *flag == name).map(|(_, value)| value)
}

/// The flags in one program's settings. `extraArgs` is a mapping in v1beta3 and a list in v1beta4.
pub(super) fn extra_arguments(settings: &Value) -> Vec<(&str, String)> {
    let arguments = &settings["extraArgs"];
    let listed =
        yaml::items(arguments).iter().filter_map(|entry| Some((entry["name"].as_str()?, &entry["value"])));
    let mapped = arguments.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    listed.chain(mapped).filter_map(|(name, value)| Some((name, scalar(value)?))).collect()
}

fn scalar(value: &Value) -> Option<String> {
    yaml::text(value).map(str::to_owned).or_else(|| value.as_u64().map(|number| number.to_string()))
}
