//! The rules, through the crate's public interface. One binary, so that it links once.
#![cfg(test)]

mod discovery;
mod distro;
mod distro_settings;
mod endpoint;
mod etcd;
mod kubeadm;
mod kubeconfig;
mod labels;
mod lifecycle;
mod local_proxy;
mod logs;
mod plan;
mod ports;
mod preflight;
mod prepare;
mod repoint;
mod rewrites;
mod support;
mod token;
mod values;
mod waiting;
mod yaml;
