//! A kubeconfig together with the files that it refers to.

use std::path::{Path, PathBuf};

use join_core::kubeconfig::{Kubeconfig, Material};
use join_core::pki::{self, CaBundle};
use join_core::{Fault, Reason, Result, Secret};

use crate::{Client, Credential, files};

pub struct KubeconfigFile {
    pub config: Kubeconfig,
    /// `None` for one that was given as text.
    path: Option<PathBuf>,
}

impl KubeconfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(files::parse(path, Kubeconfig::parse)?, Some(path)))
    }

    pub fn new(config: Kubeconfig, path: Option<&Path>) -> Self {
        Self { config, path: path.map(Path::to_owned) }
    }

    pub fn ca(&self) -> Result<Option<CaBundle>> {
        let pem = self.load(&self.config.ca)?;
        self.named(pem.map(|pem| CaBundle::from_pem(pem.expose())).transpose())
    }

    pub fn required_ca(&self) -> Result<CaBundle> {
        let missing =
            || Fault::invalid_argument("it has no certificate authority, so no server can be verified");
        self.ca()?.map_or_else(|| self.named(Err(missing())), Ok)
    }

    pub fn credential(&self) -> Result<Credential> {
        let user = &self.config.user;
        let credential = match (self.load(&user.certificate)?, self.load(&user.key)?) {
            (Some(certificate), Some(key)) => Credential::default().with_certificate(&certificate, &key),
            (None, None) => Ok(Credential::default()),
            _ => Err(Fault::invalid_argument("it has only one of a client certificate and its key")),
        };
        let token = self.load(&user.token)?;
        self.named(credential.and_then(|credential| match token {
            Some(token) => credential.with_token(&token),
            None => Ok(credential),
        }))
    }

    /// For calls that an anonymous user may not make.
    pub fn required_credential(&self) -> Result<Credential> {
        let credential = self.credential()?;
        if credential.is_empty() && self.config.user.uses_plugin {
            let msg = "its credential comes from a plugin (`exec` or `auth-provider`), which is never run";
            let hint = "Use a kubeconfig with a client certificate or a token, such as a control plane's admin.conf.";
            return self.named(Err(Fault::new(Reason::Unauthorized, msg).with_hint(hint)));
        }
        Ok(credential)
    }

    /// Verifies servers against its CA and presents `credential`.
    pub fn client_with(&self, credential: Credential) -> Result<Client> {
        let client =
            Client::verified(&self.required_ca()?, self.config.tls_server_name.as_ref(), credential)?;
        Ok(client.for_kubeconfig(&self.config))
    }

    pub fn client(&self) -> Result<Client> {
        self.client_with(self.required_credential()?)
    }

    /// Whether its client certificate is a file that does not exist, as before a kubelet's first one is issued.
    pub fn awaits_certificate(&self) -> bool {
        let Some(Material::File(file)) = &self.config.user.certificate else { return false };
        matches!(files::exists(&self.locate(file)), Ok(false))
    }

    pub fn certificate(&self) -> Result<Option<Secret>> {
        self.load(&self.config.user.certificate)
    }

    /// The common name in its client certificate.
    pub fn subject(&self) -> Result<Option<String>> {
        let Some(pem) = self.certificate()? else { return Ok(None) };
        self.named(
            pki::certificates(pem.expose()).and_then(|chain| Ok(pki::summarise(&chain[0])?.common_name)),
        )
    }

    fn load(&self, material: &Option<Material>) -> Result<Option<Secret>> {
        match material {
            Some(Material::File(file)) => {
                self.named(files::read(&self.locate(file))).map(|text| Some(text.into()))
            }
            Some(Material::Embedded(content)) => Ok(Some(content.clone())),
            None => Ok(None),
        }
    }

    fn locate(&self, file: &str) -> PathBuf {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(file)
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|fault| match &self.path {
            Some(path) => fault.about(path.display()),
            None => fault,
        })
    }
}
