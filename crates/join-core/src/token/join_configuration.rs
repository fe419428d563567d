//! kubeadm's JoinConfiguration. The fields read here are the same in v1beta3 and v1beta4.

use serde_json::Value;

use super::Form;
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
    let pins =
        yaml::items(&discovery["caCertHashes"]).iter().map(|pin| pin.as_str().unwrap_or_default().parse());
    let form = Form::JoinConfiguration {
        address_place: format!("/{index}/discovery/bootstrapToken/apiServerEndpoint"),
        pins: pins.collect::<Result<_>>()?,
    };
    let role = if configuration["controlPlane"].is_null() { Role::Worker } else { Role::ControlPlane };
    Ok((form, server.or_port(KUBEADM.api_port), Some(role)))
}
