//! What kubeadm puts on a host and in a cluster.

pub mod backup;
pub mod bind;
pub mod bindings;
pub mod bootstrap_token;
pub mod component;
pub mod configuration;
pub mod inheritance;
pub mod layout;
pub mod local_proxy;
pub mod names;
pub mod network;
pub mod reconfiguration;
pub mod record;
pub mod shared_certificates;
pub mod shared_config;
pub mod upgrade;
