//! The cluster and user that a kubeconfig's current context selects.

use serde_json::{Value, json};

use crate::pki::CaBundle;
use crate::selection::Trials;
use crate::{Endpoint, Fault, Host, Reason, Result, Secret, base64, yaml};

const PROXY_HINT: &str = "kubejoin uses no proxy. Run this on a host that reaches the server directly, or remove `proxy-url` if it is stale.";

/// Content that a kubeconfig embeds or refers to.
#[derive(Clone, Debug)]
pub enum Material {
    Embedded(Secret),
    /// A relative path starts at the kubeconfig's folder.
    File(String),
}

#[derive(Clone, Debug)]
pub struct Kubeconfig {
    source: Secret,
    server_place: String,
    pub server: Endpoint,
    pub server_as_written: String,
    pub tls_server_name: Option<Host>,
    pub ca: Option<Material>,
    /// Whether it has a `proxy-url`. That may hold a password, and is never used here.
    pub uses_proxy: bool,
    pub user: User,
}

#[derive(Clone, Debug, Default)]
pub struct User {
    pub name: Option<String>,
    pub certificate: Option<Material>,
    pub key: Option<Material>,
    pub token: Option<Material>,
    /// Whether its credential comes from a program, which is never run here.
    pub uses_plugin: bool,
}

impl Kubeconfig {
    pub fn parse(source: &str) -> Result<Self> {
        let documents = yaml::parse(source)?;
        let root = &documents[0];
        if yaml::items(&root["clusters"]).is_empty() {
            return Err(Fault::invalid_argument("not a kubeconfig: it lists no cluster"));
        }
        let context = select(root, "contexts", yaml::text(&root["current-context"]))?;
        let context = context.map_or(&Value::Null, |(_, entry)| &entry["context"]);
        let cluster = select(root, "clusters", yaml::text(&context["cluster"]))?;
        let (index, cluster) = cluster.map_or((0, &Value::Null), |(index, entry)| (index, &entry["cluster"]));
        let server = yaml::text(&cluster["server"])
            .ok_or_else(|| Fault::invalid_argument("the cluster has no server"))?;
        // A context that names no user is anonymous, whatever users the file lists.
        let user = match yaml::text(&context["user"]) {
            None if !context.is_null() => None,
            name => select(root, "users", name)?,
        };
        Ok(Self {
            source: source.to_owned().into(),
            server_place: format!("/0/clusters/{index}/cluster/server"),
            server: server.parse().map_err(|fault: Fault| fault.about("server"))?,
            server_as_written: server.to_owned(),
            tls_server_name: yaml::text(&cluster["tls-server-name"]).map(str::parse).transpose()?,
            ca: material(cluster, "certificate-authority")?,
            uses_proxy: yaml::text(&cluster["proxy-url"]).is_some(),
            user: user.map(|(_, entry)| User::parse(entry)).transpose()?.unwrap_or_default(),
        })
    }

    pub fn source(&self) -> &str {
        self.source.expose()
    }

    /// The same text with only the server changed.
    pub fn with_server(&self, server: &Endpoint) -> Result<String> {
        yaml::replace(self.source.expose(), &self.server_place, &server.to_string())
    }

    /// Refuses to pass its server over for a silence that its own proxy might not meet.
    pub fn expect_fair_trial<T>(&self, trials: &Trials<T>) -> Result<()> {
        let before_winner = &trials.servers[..trials.first_usable().unwrap_or(trials.servers.len())];
        match trials.outcome(&self.server) {
            Some(Err(fault)) if before_winner.contains(&self.server) => self
                .expect_fair_verdict(fault)
                .map_err(|fault| fault.with_detail("candidates", trials.reports())),
            _ => Ok(()),
        }
    }

    /// The same for one fault of its server.
    pub fn expect_fair_verdict(&self, fault: &Fault) -> Result<()> {
        if !self.uses_proxy || fault.status.is_some() {
            return Ok(());
        }
        let msg = format!(
            "{} cannot be judged, and stays: it is meant to be reached through `proxy-url`",
            self.server
        );
        Err(Fault::new(Reason::Proxied, format!("{msg}, and does not answer without ({})", fault.reason))
            .with_hint(PROXY_HINT))
    }

    /// The CA of a kubeconfig that travels between hosts, and so cannot refer to a file.
    pub fn embedded_ca(&self) -> Result<CaBundle> {
        match &self.ca {
            Some(Material::Embedded(pem)) => CaBundle::from_pem(pem.expose()),
            _ => Err(Fault::invalid_argument("the cluster has no certificate-authority-data")),
        }
    }

    /// A kubeconfig with which a new node finds the cluster and introduces itself.
    pub fn for_bootstrap(server: &Endpoint, ca: &CaBundle, token: &Secret) -> Value {
        let cluster = json!({"server": server, "certificate-authority-data": base64::encode(ca.to_pem())});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": cluster}],
            "users": [{"name": "bootstrap", "user": {"token": token.expose().trim()}}],
            "contexts": [{"name": "bootstrap", "context": {"cluster": "cluster", "user": "bootstrap"}}],
            "current-context": "bootstrap",
        })
    }
}

/// Explains a server that a kubeconfig with a `proxy-url` did not get through to.
pub fn without_its_proxy(fault: Fault) -> Fault {
    let msg = format!("{fault}, dialled without the kubeconfig's `proxy-url`");
    fault.with_msg(msg).with_hint(PROXY_HINT)
}

impl User {
    pub fn refers_to_files(&self) -> bool {
        [&self.certificate, &self.key, &self.token].iter().any(|part| matches!(part, Some(Material::File(_))))
    }

    fn parse(entry: &Value) -> Result<Self> {
        let user = &entry["user"];
        let token = yaml::text(&user["token"]).map(|token| Material::Embedded(token.to_owned().into()));
        Ok(Self {
            name: yaml::text(&entry["name"]).map(str::to_owned),
            certificate: material(user, "client-certificate")?,
            key: material(user, "client-key")?,
            token: token.or_else(|| file(&user["tokenFile"])),
            uses_plugin: !user["exec"].is_null() || !user["auth-provider"].is_null(),
        })
    }
}

/// The entry of `list` with that name. With no name, the only entry: several would be a guess.
fn select<'a>(root: &'a Value, list: &str, name: Option<&str>) -> Result<Option<(usize, &'a Value)>> {
    let entries = yaml::items(&root[list]).iter().enumerate();
    let matches: Vec<_> =
        entries.filter(|(_, entry)| name.is_none() || yaml::text(&entry["name"]) == name).collect();
    let problem = match (matches.as_slice(), name) {
        ([only], _) => return Ok(Some(*only)),
        ([], None) => return Ok(None),
        ([], Some(name)) => format!("`{list}` has no entry named {name:?}"),
        (_, Some(name)) => format!("`{list}` has several entries named {name:?}"),
        (_, None) => format!("there are several `{list}` and no current-context that selects one"),
    };
    Err(Fault::invalid_argument(problem))
}

fn material(parent: &Value, key: &str) -> Result<Option<Material>> {
    let Some(data) = yaml::text(&parent[format!("{key}-data")]) else { return Ok(file(&parent[key])) };
    let pem = base64::decode_text(data)
        .ok_or_else(|| Fault::invalid_argument(format!("`{key}-data` is not base64")))?;
    Ok(Some(Material::Embedded(pem.into())))
}

fn file(path: &Value) -> Option<Material> {
    yaml::text(path).map(|path| Material::File(path.to_owned()))
}
