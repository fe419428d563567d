//! The Secret `kubeadm-certs`, from which a joining control plane downloads the cluster's keys.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde_json::{Map, Value, json};

use super::bootstrap_token::NODE_GROUP;
use crate::{Fault, Reason, Result, base64, yaml};

pub const SECRET_NAME: &str = "kubeadm-certs";
const ROLE_NAME: &str = "kubeadm:kubeadm-certs";
const RBAC_PATH: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system";

/// The key under which the Secret's files are encrypted.
#[derive(Clone)]
pub struct CertificateKey([u8; 32]);

impl FromStr for CertificateKey {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let digits: Option<Vec<_>> = text.trim().chars().map(|digit| digit.to_digit(16)).collect();
        let digits = digits.filter(|digits| digits.len() == 64);
        let digits =
            digits.ok_or_else(|| Fault::invalid_argument("a certificate key is 64 hexadecimal digits"))?;
        Ok(Self(std::array::from_fn(|index| (digits[2 * index] * 16 + digits[2 * index + 1]) as u8)))
    }
}

impl fmt::Debug for CertificateKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("CertificateKey")
    }
}

impl CertificateKey {
    /// Whether the Secret was encrypted with this key. Only the CA's certificate is decrypted, which is public.
    pub fn opens(&self, secret: &Value) -> bool {
        let open = || {
            let mut sealed = base64::decode(secret["data"]["ca.crt"].as_str()?)?;
            let (nonce, content) = sealed.split_first_chunk_mut()?;
            let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &self.0).ok()?);
            key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), content).ok().map(drop)
        };
        open().is_some()
    }
}

/// Each key of the Secret and the file that it comes from. kubeadm wants every key, if only empty.
pub fn sources(cluster_configuration: &Value, pki_dir: &Path) -> Vec<(String, Option<PathBuf>)> {
    let in_pki = |file: &str| (file.replace('/', "-"), Some(pki_dir.join(file)));
    let mut sources = Vec::from(
        ["ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"].map(in_pki),
    );
    let external = &cluster_configuration["etcd"]["external"];
    if external.is_null() {
        sources.extend(["etcd/ca.crt", "etcd/ca.key"].map(in_pki));
    } else {
        let files = [("-ca.crt", "caFile"), (".crt", "certFile"), (".key", "keyFile")];
        sources.extend(files.map(|(end, field)| {
            (format!("external-etcd{end}"), yaml::text(&external[field]).map(Into::into))
        }));
    }
    sources
}

/// A file as kubeadm stores it: the nonce, then AES-GCM. An empty file stays empty.
pub fn seal(content: &str, key: &[u8; 32], nonce: [u8; NONCE_LEN]) -> Result<Value> {
    if content.is_empty() {
        return Ok(json!(""));
    }
    let mut sealed = content.as_bytes().to_vec();
    UnboundKey::new(&AES_256_GCM, key)
        .and_then(|key| {
            LessSafeKey::new(key).seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::empty(),
                &mut sealed,
            )
        })
        .map_err(|_| Fault::new(Reason::HostError, "cannot encrypt the certificates"))?;
    Ok(json!(base64::encode([nonce.as_slice(), &sealed].concat())))
}

/// The token's Secret owns it, so the cluster deletes the keys when the token expires.
pub fn secret(data: Map<String, Value>, token_secret: &Value) -> Value {
    let metadata = &token_secret["metadata"];
    let owner =
        json!({"apiVersion": "v1", "kind": "Secret", "name": metadata["name"], "uid": metadata["uid"]});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET_NAME, "ownerReferences": [owner]}, "data": data})
}

pub fn is_owned_by(secret: &Value, token_secret_name: &str) -> bool {
    yaml::items(&secret["metadata"]["ownerReferences"]).iter().any(|owner| owner["name"] == token_secret_name)
}

/// The objects that let bootstrap tokens read the Secret, each with its collection's path.
pub fn access_rules() -> [(String, Value); 2] {
    let group = "rbac.authorization.k8s.io";
    let role = json!({
        "metadata": {"name": ROLE_NAME},
        "rules": [{"apiGroups": [""], "resources": ["secrets"], "resourceNames": [SECRET_NAME], "verbs": ["get"]}],
    });
    let binding = json!({
        "metadata": {"name": ROLE_NAME},
        "roleRef": {"apiGroup": group, "kind": "Role", "name": ROLE_NAME},
        "subjects": [{"apiGroup": group, "kind": "Group", "name": NODE_GROUP}],
    });
    [(format!("{RBAC_PATH}/roles"), role), (format!("{RBAC_PATH}/rolebindings"), binding)]
}
