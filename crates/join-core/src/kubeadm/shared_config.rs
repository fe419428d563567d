//! The three ConfigMaps in which a cluster records its endpoint.

use serde_json::Value;

use super::bootstrap_token::BootstrapToken;
use crate::distro::KUBEADM;
use crate::health::Answer;
use crate::kubeconfig::Kubeconfig;
use crate::pki::CaBundle;
use crate::{Address, Endpoint, Fault, Reason, Result, yaml};

/// Kept in the cluster, so that an interrupted run's restart is made by the next.
const RESTART_PENDING: &str = "kubejoin.cluster/restart-pending";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedConfig {
    ClusterInfo,
    KubeadmConfig,
    KubeProxy,
}

impl SharedConfig {
    pub const ALL: [Self; 3] = [Self::ClusterInfo, Self::KubeadmConfig, Self::KubeProxy];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClusterInfo => "cluster-info",
            Self::KubeadmConfig => "kubeadm-config",
            Self::KubeProxy => "kube-proxy",
        }
    }

    pub fn path(self) -> String {
        let namespace = if self == Self::ClusterInfo { "kube-public" } else { "kube-system" };
        format!("/api/v1/namespaces/{namespace}/configmaps/{}", self.name())
    }

    /// The key of the document that holds the endpoint.
    fn key(self) -> &'static str {
        match self {
            Self::ClusterInfo => "kubeconfig",
            Self::KubeadmConfig => "ClusterConfiguration",
            Self::KubeProxy => "kubeconfig.conf",
        }
    }

    pub fn document(self, config_map: &Value) -> Result<&str> {
        let missing = || Fault::new(Reason::ApiError, format!("{} has no `{}`", self.name(), self.key()));
        config_map["data"][self.key()].as_str().ok_or_else(missing)
    }

    /// `None` for a cluster that was founded without a `controlPlaneEndpoint`.
    pub fn endpoint(self, config_map: &Value) -> Result<Option<Endpoint>> {
        let document = self.document(config_map)?;
        if self != Self::KubeadmConfig {
            return Ok(Some(Kubeconfig::parse(document)?.server));
        }
        let address =
            yaml::text(&yaml::parse(document)?[0]["controlPlaneEndpoint"]).map(str::parse::<Address>);
        Ok(address.transpose()?.map(|address| address.or_port(KUBEADM.api_port)))
    }

    /// The ConfigMap with only its endpoint changed, and with what must change in the same update:
    /// the signatures of `tokens` on cluster-info, and the note that kube-proxy needs a restart.
    pub fn with_endpoint(
        self,
        config_map: &Value,
        endpoint: &Endpoint,
        tokens: &[BootstrapToken],
    ) -> Result<Value> {
        let document = self.document(config_map)?;
        let document = match (self, self.endpoint(config_map)?) {
            (Self::KubeadmConfig, Some(_)) => {
                yaml::replace(document, "/0/controlPlaneEndpoint", &endpoint.authority())
            }
            (Self::KubeadmConfig, None) => {
                yaml::insert(document, "/0", "kind", "controlPlaneEndpoint", &endpoint.authority())
            }
            _ => Kubeconfig::parse(document)?.with_server(endpoint),
        }?;
        let mut updated = config_map.clone();
        for token in tokens {
            if let Some(signature) = updated["data"].get_mut(BootstrapToken::signature_key(&token.id)) {
                *signature = token.sign(&document).into();
            }
        }
        if self == Self::KubeProxy {
            note_pending_restart(&mut updated);
        }
        updated["data"][self.key()] = document.into();
        Ok(updated)
    }
}

pub struct ClusterInfo {
    /// Where kubeadm goes next.
    pub server: Endpoint,
    pub ca: CaBundle,
    /// Whether the token's signature is right, if there is one.
    pub signed: Option<bool>,
}

impl ClusterInfo {
    pub fn read(answer: &Answer, token: Option<&BootstrapToken>) -> Result<Self> {
        let config_map = answer.success()?;
        let document = SharedConfig::ClusterInfo.document(&config_map)?;
        let signed = token.and_then(|token| token.has_signed(&config_map, document));
        let kubeconfig = Kubeconfig::parse(document)?;
        Ok(Self { ca: kubeconfig.embedded_ca()?, server: kubeconfig.server, signed })
    }
}

pub fn note_pending_restart(config_map: &mut Value) {
    config_map["metadata"]["annotations"][RESTART_PENDING] = "true".into();
}

pub fn is_restart_pending(config_map: &Value) -> bool {
    !config_map["metadata"]["annotations"][RESTART_PENDING].is_null()
}

pub fn without_pending_restart(mut config_map: Value) -> Value {
    if let Some(annotations) = config_map["metadata"]["annotations"].as_object_mut() {
        annotations.remove(RESTART_PENDING);
    }
    config_map
}
