//! kubeadm's JoinConfiguration. The fields read here are the same in v1beta3 and v1beta4.

use serde_json::Value;

use super::Form;
use super::kubeadm_join::{self, KubeadmJoin};
use crate::distro::{KUBEADM, Role};
use crate::{Address, Endpoint, Fault, Result, yaml};

pub fn read(index: usize, configuration: &Value) -> Result<(Form, Endpoint, Option<Role>)> {
    let discovery = &configuration["discovery"]["bootstrapToken"];
    let Some(address) = yaml::text(&discovery["apiServerEndpoint"]) else {
        return Err(Fault::invalid_token(
            "the JoinConfiguration has no discovery.bootstrapToken.apiServerEndpoint",
        )
        .with_hint("With file discovery the server is in the discovery kubeconfig. Rewrite that file."));
    };
    let server = address.parse::<Address>().map_err(|fault| fault.about("apiServerEndpoint"))?;
    let hashes =
        yaml::items(&discovery["caCertHashes"]).iter().map(|hash| hash.as_str().unwrap_or_default().parse());
    let token_at = |place: &str, value: &Value| {
        yaml::text(value).map_or(Ok(None), kubeadm_join::token).map_err(|fault| fault.about(place))
    };
    token_at("discovery.tlsBootstrapToken", &configuration["discovery"]["tlsBootstrapToken"])?;
    let key = yaml::text(&configuration["controlPlane"]["certificateKey"]).unwrap_or_default();
    let join = KubeadmJoin {
        hashes: hashes.collect::<Result<_>>()?,
        skips_ca_verification: discovery["unsafeSkipCAVerification"] == true,
        token: token_at("discovery.bootstrapToken.token", &discovery["token"])?,
        names_token: yaml::text(&discovery["token"]).is_some(),
        certificate_key: kubeadm_join::certificate_key(key)
            .map_err(|fault| fault.about("controlPlane.certificateKey"))?,
    };
    let form = Form::JoinConfiguration {
        address_place: format!("/{index}/discovery/bootstrapToken/apiServerEndpoint"),
        join,
    };
    let role = if configuration["controlPlane"].is_null() { Role::Worker } else { Role::ControlPlane };
    Ok((form, server.or_port(KUBEADM.api_port), Some(role)))
}
