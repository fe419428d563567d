//! Bootstrap tokens: the Secret that makes one valid, and its signature on cluster-info.

use std::time::SystemTime;

use ring::hmac;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::{Fault, Result, Secret, base64};

pub const SECRETS_PATH: &str = "/api/v1/namespaces/kube-system/secrets";
pub const NODE_GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";
pub const SELECTOR: (&str, &str) = ("fieldSelector", "type=bootstrap.kubernetes.io/token");

const HELD_BY: &str = "Created by kubejoin for the Node ";
/// k0s writes a token's description itself.
const HOLDER_ANNOTATION: &str = "kubejoin.cluster/for-node";
const ALPHABET: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
const ID_LENGTH: usize = 6;
const SECRET_LENGTH: usize = 16;

#[derive(Clone, Debug)]
pub struct BootstrapToken {
    pub id: String,
    secret: Secret,
}

impl BootstrapToken {
    /// Each character takes 64 random bits, which leaves no measurable bias.
    pub fn from_random(random: &[u8; 8 * (ID_LENGTH + SECRET_LENGTH)]) -> Self {
        let character = |bits: &[u8; 8]| char::from(ALPHABET[(u64::from_le_bytes(*bits) % 36) as usize]);
        let mut id: String = random.as_chunks().0.iter().map(character).collect();
        let secret = id.split_off(ID_LENGTH).into();
        Self { id, secret }
    }

    /// The public half of a token, given whole or alone.
    pub fn id_of(token: &Secret) -> Result<&str> {
        let is_part =
            |part: &str, length| part.len() == length && part.bytes().all(|byte| ALPHABET.contains(&byte));
        let text = token.expose().trim();
        let (id, secret) = text.split_once('.').map_or((text, None), |(id, secret)| (id, Some(secret)));
        if is_part(id, ID_LENGTH) && secret.is_none_or(|secret| is_part(secret, SECRET_LENGTH)) {
            return Ok(id);
        }
        Err(Fault::invalid_token(
            "a bootstrap token is 6 characters, a dot and 16 characters, all from a-z and 0-9",
        ))
    }

    /// `None` unless the text is a whole token.
    pub fn parse(text: &str) -> Option<Self> {
        Self::id_of(&text.to_owned().into()).ok()?;
        let (id, secret) = text.trim().split_once('.')?;
        Some(Self { id: id.to_owned(), secret: secret.to_owned().into() })
    }

    pub fn from_secret(object: &Value) -> Option<Self> {
        let field = |name: &str| base64::decode_text(object["data"][name].as_str()?);
        Some(Self { id: field("token-id")?, secret: field("token-secret")?.into() })
    }

    /// The ID of a token that was made for one Node, and that Node.
    pub fn holder(object: &Value) -> Option<(String, String)> {
        let described = || {
            let description = base64::decode_text(object["data"]["description"].as_str()?)?;
            description.strip_prefix(HELD_BY).map(str::to_owned)
        };
        let annotated = object["metadata"]["annotations"][HOLDER_ANNOTATION].as_str().map(str::to_owned);
        Some((Self::from_secret(object)?.id, annotated.or_else(described)?))
    }

    pub fn note_holder(object: &mut Value, node: &str) {
        object["metadata"]["annotations"][HOLDER_ANNOTATION] = node.into();
    }

    pub fn secret_name(id: &str) -> String {
        format!("bootstrap-token-{id}")
    }

    /// The key of its signature in cluster-info.
    pub fn signature_key(id: &str) -> String {
        format!("jws-kubeconfig-{id}")
    }

    pub fn expose(&self) -> String {
        format!("{}.{}", self.id, self.secret.expose())
    }

    pub fn to_secret(&self, expires: &str, holder: Option<&str>) -> Value {
        let description =
            holder.map_or("Created by kubejoin for a join.".to_owned(), |node| format!("{HELD_BY}{node}"));
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": {"name": Self::secret_name(&self.id)},
            "stringData": {
                "description": description,
                "token-id": self.id,
                "token-secret": self.secret.expose(),
                "expiration": expires,
                "usage-bootstrap-authentication": "true",
                "usage-bootstrap-signing": "true",
                "auth-extra-groups": NODE_GROUP,
            },
        })
    }

    /// Whether cluster-info's signature for this token is right, if it has one.
    pub fn has_signed(&self, cluster_info: &Value, kubeconfig: &str) -> Option<bool> {
        Some(cluster_info["data"][Self::signature_key(&self.id)].as_str()? == self.sign(kubeconfig))
    }

    /// The detached JWS that token discovery compares as text.
    pub fn sign(&self, kubeconfig: &str) -> String {
        let header = base64::encode_url_safe(json!({"alg": "HS256", "kid": self.id}).to_string());
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.secret.expose().as_bytes());
        let tag = hmac::sign(&key, format!("{header}.{}", base64::encode_url_safe(kubeconfig)).as_bytes());
        format!("{header}..{}", base64::encode_url_safe(tag))
    }
}

pub fn timestamp(at: SystemTime) -> Result<String> {
    let formatted =
        OffsetDateTime::from(at).replace_nanosecond(0).ok().and_then(|at| at.format(&Rfc3339).ok());
    formatted.ok_or_else(|| Fault::new(crate::Reason::HostError, "this host's clock is out of range"))
}
