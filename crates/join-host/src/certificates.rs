//! The dates of this host's certificates.

use std::path::Path;

use join_core::distro::Family;
use join_core::pki::expiry::{Expiry, KUBELET, Known, known_to};

use crate::kubeconfig::KubeconfigFile;
use crate::{files, system};

pub fn of_kubelet(kubeconfig: &KubeconfigFile) -> Option<Expiry> {
    Expiry::of(KUBELET, kubeconfig.certificate().ok()??.expose(), system::now(), false).ok()
}

/// Those that this host has and can read.
pub fn of_node(family: Family, data_dir: &Path) -> Vec<Expiry> {
    let of = |known: &Known| {
        let path = data_dir.join(known.file);
        let pem = match known.file.ends_with(".conf") {
            true => KubeconfigFile::read(&path).ok()?.certificate().ok()??.expose().to_owned(),
            false => files::read(&path).ok()?,
        };
        let can_renew = known.signer.is_some_and(|key| data_dir.join(key).exists());
        Expiry::of(known.name, &pem, system::now(), can_renew).ok()
    };
    known_to(family).iter().filter_map(of).collect()
}
