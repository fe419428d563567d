//! The rules of joining a cluster: observations in, verdicts and planned edits out.
//! Nothing here touches a file, a socket, the clock or the environment.

pub mod base64;
pub mod compact;
pub mod discovery;
pub mod distro;
pub mod drain;
pub mod endpoint;
pub mod etcd;
mod fault;
pub mod health;
pub mod inventory;
pub mod kubeadm;
pub mod kubeconfig;
pub mod kubespray;
pub mod labels;
pub mod logs;
pub mod membership;
mod note;
pub mod pending;
pub mod pki;
pub mod plan;
pub mod ports;
pub mod preflight;
pub mod prepare;
pub mod repoint;
pub mod selection;
pub mod token;
pub mod values;
pub mod waiting;
pub mod yaml;

pub use endpoint::{Address, Endpoint, Host};
pub use fault::{Fault, Result};
pub use note::{Note, Reason};
pub use values::{FilePath, Secret, Timeout};
