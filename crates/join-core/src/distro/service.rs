//! How a distribution's service is set up. The command line beats the configuration files, of which
//! the last counts, and those beat the environment.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::unit::{TextFile, Unit, Word};
use super::{Family, Profile, Role, k0s, supervised};
use crate::endpoint::distinct;
use crate::values::shell_word;
use crate::{Address, Endpoint, Fault, Note, Reason, Result, yaml};

pub struct Service {
    pub profile: &'static Profile,
    /// The unit's name, if there is one.
    pub name: Option<String>,
    /// The distribution's other units that are enabled too.
    pub rivals: Vec<String>,
    unit: Unit,
    configs: Vec<(Arc<TextFile>, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    CommandLine,
    Config,
    Environment,
}

/// The value that counts, and where it is written.
pub struct Setting {
    pub value: String,
    origin: Origin,
}

enum Origin {
    Unit(Word),
    Config { file: Arc<TextFile>, key: String },
}

impl Service {
    pub fn new(profile: &'static Profile, name: Option<String>, mut unit: Unit) -> Self {
        if unit.executable().is_some() {
            unit.narrow_to(profile.name);
        }
        Self { profile, name, rivals: Vec::new(), unit, configs: Vec::new() }
    }

    pub fn config_file(&self) -> Option<String> {
        let chosen = self.variable("CONFIG_FILE").or_else(|| self.unit.flag(&["config", "c"]).pop());
        chosen.map(|word| word.text).or(self.profile.config_file.map(str::to_owned))
    }

    /// Takes the main file first, and then each drop-in.
    pub fn add_config(&mut self, file: TextFile) -> Result<()> {
        let documents = yaml::parse(&file.content).map_err(|fault| fault.about(file.path.display()))?;
        self.configs.push((Arc::new(file), documents[0].clone()));
        Ok(())
    }

    pub fn data_dir(&self) -> String {
        let chosen = match self.profile.family {
            Family::Supervised => self.setting("data-dir", "d", "DATA_DIR").map(|found| found.value),
            // k0s takes it from this flag alone. Its `-d` is `--debug`.
            _ => self.unit.flag(&["data-dir"]).pop().map(|word| word.text).filter(|path| !path.is_empty()),
        };
        chosen.unwrap_or_else(|| self.profile.data_dir.to_owned())
    }

    /// Why the node may use another folder than [`Self::data_dir`].
    pub fn doubt(&self) -> Option<String> {
        let is_plain = |path: &str| path.starts_with('/') && !path.contains(['$', '%', '`']);
        let is_rootless = self.is_on("rootless");
        let is_odd = |(_, config): &(_, Value)| {
            let folder = &config["data-dir"];
            !(folder.is_null() || folder.is_string()) || !config["data-dir+"].is_null()
        };
        let reasons = [
            (!is_plain(&self.data_dir()), "its data folder is no plain absolute path"),
            (
                self.config_file().is_some_and(|path| !is_plain(&path)),
                "its configuration file has no plain absolute path",
            ),
            (self.configs.iter().any(is_odd), "its `data-dir` is not one path"),
            (is_rootless, "it runs rootless"),
        ];
        let own = reasons.into_iter().find_map(|(holds, why)| holds.then(|| why.to_owned()));
        self.unit.doubt.clone().or(own)
    }

    /// What would keep the node from coming up at its next start.
    pub fn flaws(&self) -> Vec<Note> {
        let rivals = self.name.iter().filter(|_| !self.rivals.is_empty()).map(|name| {
            let msg = format!(
                "the units {name} and {} are both enabled, and compete at every boot",
                self.rivals.join(" and ")
            );
            Reason::SettingDiffers
                .because(msg)
                .with_hint("Run `systemctl disable --now` on the one that this host is not meant to run.")
        });
        let server = self.server().filter(|it| {
            self.profile.family == Family::Supervised && !(it.is_https() && it.endpoint(self.profile).is_ok())
        });
        let server = server.map(|setting| {
            let msg = format!(
                "the server in {} is no https:// URL, which {} needs to join",
                setting.place().0.path.display(),
                self.profile.name
            );
            Reason::InvalidArgument.because(msg).with_hint(
                "Write it as https://HOST:PORT. cluster.yml and repair.yml correct an agent's scheme.",
            )
        });
        rivals.chain(server).collect()
    }

    pub fn add_doubt(&mut self, why: String) {
        self.unit.doubt.get_or_insert(why);
    }

    /// A switch of k3s or RKE2.
    pub fn is_on(&self, key: &str) -> bool {
        self.values(key).last().is_some_and(is_on)
    }

    /// What the configuration files alone say.
    pub fn configured(&self, key: &str) -> Option<&str> {
        yaml::text(self.configs.iter().rev().find_map(|(_, config)| config.get(key))?)
    }

    /// The program that the unit starts, unless that is a wrapper.
    pub fn program(&self) -> Option<&str> {
        self.unit.executable().filter(|path| path.rsplit('/').next() == Some(self.profile.name))
    }

    /// These flags of its command line, for another command of the same program.
    pub fn flags(&self, names: &[&str]) -> Vec<String> {
        let of = |name| self.unit.flag(&[name]).into_iter().map(move |it| format!("--{name}={}", it.text));
        names.iter().copied().flat_map(of).collect()
    }

    /// What its environment says of the node and of a proxy, as a shell reads it.
    pub fn environment(&self) -> String {
        let own = ["CONFIG_FILE", "NODE_NAME"]
            .map(|name| format!("{}_{name}", self.profile.name).to_ascii_uppercase());
        let names = own.iter().map(String::as_str).chain(["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"]);
        names
            .filter_map(|name| Some(format!("{name}={}\n", shell_word(&self.unit.variable(name)?.text))))
            .collect()
    }

    /// That of a k3s server, if it is set.
    pub fn listen_port(&self) -> Option<u16> {
        self.values("https-listen-port").pop()?.to_string().trim_matches(['"', ' ']).parse().ok()
    }

    /// Whether a control plane has a Node.
    pub fn runs_kubelet(&self) -> bool {
        match self.profile.family {
            Family::K0s => self.unit.flag(&["enable-worker", "single"]).iter().any(|it| it.text != "false"),
            _ => !self.is_on("disable-agent"),
        }
    }

    /// The bytes that its etcd may hold, if they are set.
    pub fn etcd_quota(&self) -> Option<u64> {
        const NAME: &str = "quota-backend-bytes";
        let of_k0s = self.configs.first().map(|(_, it)| &it["spec"]["storage"]["etcd"]["extraArgs"][NAME]);
        let arguments = self.values("etcd-arg");
        let of_k3s = arguments.iter().rev().find_map(|it| it.as_str()?.split_once(NAME)?.1.strip_prefix('='));
        of_k0s.and_then(Value::as_str).or(of_k3s)?.trim().parse().ok()
    }

    /// The server that a k3s or RKE2 node registers with.
    pub fn server(&self) -> Option<Setting> {
        self.setting("server", "s", "URL")
    }

    /// What a new control plane takes over from this one.
    pub fn shared_settings(&self) -> Value {
        if self.profile.family != Family::Supervised {
            let config = self.configs.first().and_then(|(_, config)| config.as_object());
            let mut shared = config.cloned().unwrap_or_default();
            shared.insert(k0s::FLAGS_KEY.to_owned(), self.flags(&k0s::SHARED_FLAGS).into());
            return shared.into();
        }
        let mut shared = Map::new();
        for key in supervised::SHARED_SETTINGS {
            match self.values(key).as_slice() {
                [] => None,
                [only] => shared.insert(key.to_owned(), only.clone()),
                several => shared.insert(key.to_owned(), several.into()),
            };
        }
        shared.into()
    }

    /// The names of this k3s or RKE2 server's settings that a new one might need and does not take over.
    pub fn unshared_settings(&self) -> Vec<String> {
        let keys = self.configs.iter().filter_map(|(_, config)| config.as_object()).flat_map(Map::keys);
        let names = keys.map(|key| key.trim_end_matches('+').to_owned()).chain(self.unit.flag_names());
        distinct(names.filter(|name| {
            !supervised::SHARED_SETTINGS.contains(&name.as_str()) && !supervised::is_hosts_own(name)
        }))
    }

    fn setting(&self, key: &str, short: &str, variable: &str) -> Option<Setting> {
        let from_unit =
            |word: Word| Setting { value: word.text.trim().to_owned(), origin: Origin::Unit(word) };
        let from_config = || {
            let (file, config) = self.configs.iter().rfind(|(_, config)| config.get(key).is_some())?;
            let value = yaml::text(&config[key]).unwrap_or_default().to_owned();
            Some(Setting { value, origin: Origin::Config { file: file.clone(), key: key.to_owned() } })
        };
        let flag = self.unit.flag(&[key, short]).pop().map(from_unit);
        let found = flag.or_else(from_config).or_else(|| self.variable(variable).map(from_unit));
        found.filter(|setting| !setting.value.is_empty())
    }

    /// Every value of a setting that may be a list, to which `key+` appends.
    fn values(&self, key: &str) -> Vec<Value> {
        let as_list = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        let mut values = Vec::new();
        for (_, config) in &self.configs {
            values = config.get(key).map_or(values, as_list);
            values.extend(config.get(format!("{key}+")).into_iter().flat_map(as_list));
        }
        values.extend(self.unit.flag(&[key]).into_iter().map(|word| word.text.into()));
        if values.is_empty() {
            values.extend(self.variable(&key.replace('-', "_")).map(|word| word.text.into()));
        }
        values
    }

    fn variable(&self, name: &str) -> Option<Word> {
        let name = format!("{}_{name}", self.profile.name).to_ascii_uppercase();
        self.unit.variable(&name).filter(|word| !word.text.is_empty())
    }
}

/// Go reads `0`, `f` and `false` as off.
pub(crate) fn is_on(switch: &Value) -> bool {
    let text = switch.to_string().trim_matches(['"', ' ']).to_ascii_lowercase();
    !["null", "", "0", "f", "false"].contains(&text.as_str())
}

impl Setting {
    /// k3s and RKE2 take no other kind of server.
    pub fn is_https(&self) -> bool {
        self.value.to_ascii_lowercase().starts_with("https://")
    }

    /// The server that is meant, also if its scheme is missing or wrong.
    pub fn endpoint(&self, profile: &Profile) -> Result<Endpoint> {
        if self.is_https() {
            return self.value.parse();
        }
        let address: Address =
            self.value.split_once("://").map_or(self.value.as_str(), |(_, rest)| rest).parse()?;
        Ok(address.or_port(profile.join_port(Role::Worker)))
    }

    /// The file that holds the value, and the kind of place in it.
    pub fn place(&self) -> (&TextFile, Source) {
        match &self.origin {
            Origin::Config { file, .. } => (file, Source::Config),
            Origin::Unit(word) => {
                let holds_it =
                    word.places.iter().find(|it| it.file.content[it.span.clone()].contains(&self.value));
                let place = holds_it.unwrap_or(&word.places[0]);
                (&place.file, if place.is_variable { Source::Environment } else { Source::CommandLine })
            }
        }
    }

    /// That file's text with only this value changed.
    pub fn replaced_by(&self, server: &Endpoint) -> Result<String> {
        if self.value == server.to_string() {
            return Ok(self.place().0.content.clone());
        }
        let word = match &self.origin {
            Origin::Config { file, key } => {
                return yaml::replace(&file.content, &format!("/0/{key}"), &server.to_string());
            }
            Origin::Unit(word) => word,
        };
        let mut occurrences = word.places.iter().flat_map(|place| {
            let found = place.file.content[place.span.clone()].match_indices(&self.value);
            found.map(move |(index, _)| (&place.file.content, place.span.start + index))
        });
        match (occurrences.next(), occurrences.next()) {
            (Some((content, start)), None) => {
                Ok(format!("{}{server}{}", &content[..start], &content[start + self.value.len()..]))
            }
            _ => Err(Fault::invalid_argument("the server cannot be changed without changing something else")
                .with_hint("Write its address out in one piece, with no escape sequence.")),
        }
    }
}
