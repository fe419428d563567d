//! Everything that touches the host or the network. It returns plain values, a failed probe
//! included, and leaves the decisions to `join-core`.

pub mod api;
pub mod archive;
pub mod certificates;
pub mod client;
pub mod cluster_info;
mod deadline;
pub mod drain;
pub mod etcd;
pub mod etcd_data;
pub mod etcd_peers;
pub mod files;
pub mod installation;
pub mod k0s;
pub mod kept;
pub mod kube_proxy;
pub mod kubeconfig;
pub mod node;
pub mod pending;
pub mod poll;
pub mod ports;
pub mod preflight;
pub mod prepare;
pub mod programs;
pub mod race;
pub mod service;
pub mod snapshot;
pub mod static_pods;
pub mod supervisor;
pub mod system;
mod tls;
mod transport_fault;

pub use client::{Client, Credential};
pub use deadline::Deadline;
