//! `config.yaml`. It is read when it is needed, so only a new address needs a restart.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket},
    path::PathBuf,
    sync::Mutex,
};

use api::Kind;
use bytesize::ByteSize;
use gate::Threshold;
use mesh::Address;
use models::{Choice, chat::ModelSettings};
use protocol::{
    NodeName, PublicKey, SecretKey,
    yaml::{self, Words, YamlError},
};
use secrets::Reference;
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Claim, Home, Outline,
    outline::{self, discreet},
    yaml_edit,
};
use crate::{
    Error, Proxies, RateLimits, Result,
    bundles::GitSettings,
    lock,
    meaning::QdrantServer,
    random,
    tasks::{QueueServer, TaskSettings},
};

pub(super) const TEMPLATE: &str = "# Every key is optional. docs/cli.md lists them.\n";

const MOVE_IT: &str = "run `bundlefabric secret import`, which moves it into the vault; or run \
    `bundlefabric secret set NAME` and write {vault: NAME}, or write {env: NAME}";

const EMBEDDER: &str = "BUNDLEFABRIC_EMBEDDER";

const LISTEN: (Ipv4Addr, u16) = (Ipv4Addr::UNSPECIFIED, mesh::DEFAULT_PORT);
const API: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 7420);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    name: Option<NodeName>,
    listen: Option<SocketAddr>,
    api: Option<SocketAddr>,
    pub advertise: Option<Vec<Address>>,
    mdns: Option<bool>,
    upnp: Option<bool>,
    pub api_hosts: Words,
    #[serde(deserialize_with = "or_default")]
    pub api_proxies: Proxies,
    #[serde(deserialize_with = "or_default")]
    pub rate_limits: RateLimits,
    mirror_quota: Option<ByteSize>,
    pub sources: Words,
    pub stack: Words,
    pub git: Option<GitSettings>,
    #[serde(deserialize_with = "or_default")]
    pub tasks: TaskSettings,
    pub queue: Option<QueueServer>,
    #[serde(deserialize_with = "or_default")]
    pub models: Vec<ModelSettings>,
    #[serde(deserialize_with = "or_default")]
    pub sandbox: sandbox::Settings,
    #[serde(deserialize_with = "or_default")]
    pub tools: agent::outside::Settings,
    pub deerflow: Option<agent::deerflow::Settings>,
    /// As written, since each is read by itself.
    #[serde(deserialize_with = "or_default")]
    pub channels: BTreeMap<String, Value>,
    gate: Option<GateSettings>,
    search: Option<SearchSettings>,
    #[serde(flatten)]
    pub unknown: BTreeMap<String, IgnoredAny>,
}

/// A key with nothing under it is as good as none.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct GateSettings {
    stop_at: Option<Threshold>,
    ask_model: Option<bool>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct SearchSettings {
    embedder: Option<Choice>,
    qdrant: Option<QdrantServer>,
}

impl Config {
    /// The default is not the host's name, because releases carry it to strangers.
    pub(crate) fn name(&self, me: PublicKey) -> NodeName {
        let unnamed = || format!("node-{}", &me.hex()[..6]).parse().expect("it is a valid name");
        self.name.clone().unwrap_or_else(unnamed)
    }

    pub(crate) fn listen(&self) -> SocketAddr {
        self.listen.unwrap_or(LISTEN.into())
    }

    pub(crate) fn mesh(&self, key: SecretKey) -> mesh::Settings {
        mesh::Settings {
            advertise: self.advertise.clone().unwrap_or_default(),
            mdns: self.mdns.unwrap_or_default(),
            upnp: self.upnp.unwrap_or_default(),
            ..mesh::Settings::new(key.clone(), self.name(key.public()), self.listen())
        }
    }

    pub(crate) fn api(&self) -> SocketAddr {
        self.api.unwrap_or(API.into())
    }

    pub(crate) fn mirror_quota(&self) -> ByteSize {
        self.mirror_quota.unwrap_or(ByteSize::gib(10))
    }

    pub(crate) fn threshold(&self) -> Threshold {
        self.gate.as_ref().and_then(|gate| gate.stop_at).unwrap_or_default()
    }

    /// Whether the model takes a second look at answers.
    pub(crate) fn asks_model(&self) -> bool {
        self.gate.as_ref().and_then(|gate| gate.ask_model).unwrap_or_default()
    }

    /// No error quotes what may be a secret.
    fn parse(text: &str) -> Result<Self> {
        let config =
            yaml::from_slice::<Option<Self>>(text.as_bytes()).map(Option::unwrap_or_default);
        if config.as_ref().is_ok_and(|config| config.unknown.is_empty()) {
            return config.map_err(Error::invalid);
        }
        let pasted = Outline::parse(text).unwrap_or_default().pasted();
        if !pasted.is_empty() {
            let keys: Vec<_> = pasted.iter().map(|it| format!("`{}`", it.key)).collect();
            let message = format!("a secret is written at {}", keys.join(" and "));
            return Err(Error::invalid(discreet(&message, text)).hint(MOVE_IT));
        }
        let mut config =
            config.map_err(|fault| Error::invalid(discreet(&fault.to_string(), text)))?;
        config.unknown =
            config.unknown.into_iter().map(|(key, it)| (discreet(&key, text), it)).collect();
        Ok(config)
    }

    /// The whole of it, or if that is invalid, the top-level `key` alone.
    pub(crate) fn parse_for(text: &str, key: &str) -> Result<Self> {
        Self::parse(text).or_else(|_| Self::parse(&yaml_edit::only(text, key)))
    }
}

/// What `init` may set. Port 0 picks a free port, and keeps it.
#[derive(Debug, Default)]
pub struct Setup {
    pub name: Option<NodeName>,
    pub listen: Option<SocketAddr>,
    pub api: Option<SocketAddr>,
}

impl Home {
    pub(crate) fn config_file(&self) -> PathBuf {
        self.root.join("config.yaml")
    }

    pub(crate) fn config_text(&self) -> Result<String> {
        let bytes = super::read(&self.config_file())?.unwrap_or_else(|| TEMPLATE.into());
        let text = reader::decode(&bytes).map(Into::into);
        text.ok_or_else(|| self.in_config(Error::invalid(YamlError::NotText)))
    }

    pub(crate) fn config(&self) -> Result<Config> {
        self.config_of(&self.config_text()?)
    }

    fn config_of(&self, text: &str) -> Result<Config> {
        // By its text and not by the file's time, so that no edit is ever missed.
        static LAST: Mutex<Option<(String, Config)>> = Mutex::new(None);
        if let Some((_, config)) = lock(&LAST).as_ref().filter(|(parsed, _)| parsed == text) {
            return Ok(config.clone());
        }
        let config = Config::parse(text).map_err(|error| self.in_config(error))?;
        *lock(&LAST) = Some((text.into(), config.clone()));
        Ok(config)
    }

    pub(crate) fn outline(&self) -> Result<Outline> {
        self.outline_of(&self.config_text()?)
    }

    pub(crate) fn outline_of(&self, text: &str) -> Result<Outline> {
        Outline::parse(text).map_err(|fault| {
            let error = Error::invalid(discreet(&fault.to_string(), text));
            self.in_config(error).hint("it is not valid YAML, so mend it in an editor")
        })
    }

    fn in_config(&self, error: Error) -> Error {
        error.about(self.config_file().display())
    }

    /// Each reference to a secret, with its key. Those under a key that is not read don't count.
    pub(crate) fn references(&self) -> Result<Vec<(String, Reference)>> {
        let text = self.config_text()?;
        let (config, mut references) =
            (self.config_of(&text)?, self.outline_of(&text)?.references());
        references.retain(|(key, _)| !config.unknown.contains_key(outline::top(key)));
        // A model without `api_keys` has its provider's usual variable.
        for (at, model) in config.models.iter().enumerate() {
            let key = format!("models.{at}.api_keys");
            if references.iter().all(|(written, _)| !written.starts_with(&key)) {
                references.extend(model.references().iter().map(|it| (key.clone(), it.clone())));
            }
        }
        Ok(references)
    }

    /// What holds while the file does not have `key`; null if nothing does.
    pub(crate) fn default_of(&self, key: &str, me: PublicKey) -> Value {
        let config = Config::default();
        match key {
            "name" => config.name(me).to_string().into(),
            "listen" => config.listen().to_string().into(),
            "api" => config.api().to_string().into(),
            "mdns" | "upnp" | "gate.ask_model" => false.into(),
            "mirror_quota" => config.mirror_quota().to_string().into(),
            "advertise" | "api_hosts" | "api_proxies" | "sources" | "stack" | "models" => json!([]),
            "sandbox.backend" => "auto".into(),
            "sandbox.image" => config.sandbox.image.into(),
            "sandbox.memory" => config.sandbox.memory.to_string().into(),
            "sandbox.processes" => json!(config.sandbox.processes),
            _ if let Some(key) = key.strip_prefix("tasks.") => json!(config.tasks)[key].take(),
            _ if let Some(key) = key.strip_prefix("rate_limits.") => {
                json!(config.rate_limits)[key].take()
            }
            "gate.stop_at" => json!(config.threshold()),
            "search.embedder" => self.embedder().ok().map(|choice| choice.name()).into(),
            _ => Value::Null,
        }
    }

    /// What makes the vectors: as the config says, or else the environment.
    pub(crate) fn embedder(&self) -> Result<Choice> {
        let choice = match self.config()?.search.and_then(|search| search.embedder) {
            Some(choice) => choice,
            None => std::env::var(EMBEDDER).map_or(Ok(Choice::default()), |text| {
                yaml::from_slice(text.as_bytes())
                    .map_err(|error| Error::invalid(error).about(EMBEDDER))
            })?,
        };
        Ok(match choice {
            Choice::Path(folder) => Choice::Path(self.locate(&folder.to_string_lossy())),
            choice => choice,
        })
    }

    /// Where the vectors are kept, if not in a file.
    pub(crate) fn qdrant(&self) -> Result<Option<QdrantServer>> {
        Ok(self.config()?.search.and_then(|search| search.qdrant))
    }

    /// Rewrites the file through `edit`, unless it is invalid or the result would be.
    pub(crate) fn edit_config(
        &self,
        edit: impl FnOnce(&str, Config) -> Result<String>,
    ) -> Result<()> {
        self.rewrite_config(|text| {
            let edited = edit(text, self.config_of(text)?)?;
            self.config_of(&edited).map(|_| edited)
        })
    }

    /// Rewrites the file through `edit`, which checks the result itself.
    pub(crate) fn rewrite_config(&self, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        static EDITING: Mutex<()> = Mutex::new(());
        let _editing = lock(&EDITING);
        super::write(&self.config_file(), &edit(&self.config_text()?)?)
    }

    /// A path as the owner wrote it in the config: under `~`, absolute, or from the node's home.
    pub(crate) fn locate(&self, written: &str) -> PathBuf {
        secrets::locate(&self.root, written.as_ref())
    }
}

impl Claim {
    /// Writes what `setup` gives into the config, and leaves the rest of it as it is.
    pub fn configure(&self, Setup { name, listen, api }: Setup) -> Result<()> {
        let listen = listen.map(|address| with_port(address, None)).transpose()?;
        let api = api.map(|address| with_port(address, listen)).transpose()?;
        let addresses =
            [("listen", listen), ("api", api)].map(|(key, it)| (key, it.map(|it| it.to_string())));
        let values = [("name", name.map(|name| name.to_string()))].into_iter().chain(addresses);
        self.home().edit_config(|text, _| {
            let given = values.filter_map(|(key, value)| Some((key, value?)));
            Ok(given.fold(text.into(), |text, (key, value)| yaml_edit::set(&text, key, &value)))
        })
    }
}

/// Replaces port 0 with one that is free for TCP and UDP. It lies below the range that the system
/// gives to outgoing connections, so it is still free when the daemon starts.
fn with_port(address: SocketAddr, taken: Option<SocketAddr>) -> Result<SocketAddr> {
    if address.port() != 0 {
        return Ok(address);
    }
    let any = |_| SocketAddr::new(address.ip(), 10_000 + u16::from_le_bytes(random()) % 22_000);
    let free = |it: &SocketAddr| {
        taken.is_none_or(|taken| taken.port() != it.port())
            && TcpListener::bind(it).is_ok()
            && UdpSocket::bind(it).is_ok()
    };
    (0..100).map(any).find(free).ok_or_else(|| {
        Error::new(Kind::Invalid, format!("found no free port on {}", address.ip()))
            .hint("use an address of this machine")
    })
}
