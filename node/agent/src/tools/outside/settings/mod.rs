//! The `tools` key of `config.yaml`.

mod server;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use secrets::Reference;
use serde::{Deserialize, Deserializer, de::Error};
use url::{Host, Url};

pub(super) use self::server::{Server, Transport, Variable};
use super::{BRAVE_SEARCH, BROWSER_CONTROL, MCP, has_credentials};

const BROWSERS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// What the owner allows tools, and has set up for them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Ids of tools that no bundle gets, whatever it declares.
    deny: BTreeSet<String>,
    /// Each `host` or `host:port` that a task may reach although its address is private.
    #[serde(deserialize_with = "hosts")]
    pub private_hosts: BTreeSet<String>,
    brave: Option<Brave>,
    browser: Browser,
    #[serde(deserialize_with = "server::named")]
    mcp: BTreeMap<String, Server>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Brave {
    pub(super) api_key: Reference,
    pub(super) base_url: Option<Service>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Browser {
    program: Option<PathBuf>,
}

/// The URL of a service. It holds no credentials.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Service(pub(crate) Url);

impl Settings {
    /// Whether the owner keeps this tool from every bundle.
    pub fn denies(&self, tool_id: &str) -> bool {
        self.deny.contains(tool_id)
    }

    /// The same, with these tools denied too.
    #[must_use]
    pub fn denying(mut self, tool_ids: BTreeSet<String>) -> Self {
        self.deny.extend(tool_ids);
        self
    }

    /// Every secret that these settings refer to.
    pub fn references(&self) -> Vec<&Reference> {
        let brave = self.brave.iter().map(|it| &it.api_key);
        brave.chain(self.mcp.values().flat_map(Server::references)).collect()
    }

    /// The id of each tool that a node may lack, and whether the owner has set it up.
    pub fn optional(&self) -> Vec<(String, bool)> {
        let own = [
            (BROWSER_CONTROL, self.browser.program.is_some()),
            (BRAVE_SEARCH, self.brave.is_some()),
        ];
        let servers = self.mcp.keys().map(|name| (format!("{MCP}{name}"), true));
        own.into_iter().map(|(id, is_set_up)| (id.into(), is_set_up)).chain(servers).collect()
    }

    /// Why this node can't offer an outside tool that a bundle declares. It starts nothing.
    pub fn lacks(&self, tool_id: &str) -> Option<String> {
        match tool_id {
            BRAVE_SEARCH => self.brave().err(),
            BROWSER_CONTROL => self.chromium().err(),
            _ => self.server(tool_id.strip_prefix(MCP)?).err(),
        }
    }

    pub(super) fn lists_as_private(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        self.private_hosts.contains(host) || self.private_hosts.contains(&with_port)
    }

    pub(super) fn brave(&self) -> Result<&Brave, String> {
        let lack = "this node has no key for Brave Search; set tools.brave.api_key in config.yaml";
        self.brave.as_ref().ok_or(lack.into())
    }

    pub(super) fn chromium(&self) -> Result<PathBuf, String> {
        match &self.browser.program {
            Some(program) => which::which(program).map_err(|_| {
                format!("{} is no program; check tools.browser.program", program.display())
            }),
            None => BROWSERS.iter().find_map(|it| which::which(it).ok()).ok_or(
                "this node has no Chromium; install it, or set tools.browser.program in config.yaml"
                    .into(),
            ),
        }
    }

    pub(super) fn server(&self, name: &str) -> Result<&Server, String> {
        let server = self.mcp.get(name).ok_or_else(|| {
            format!("this node has no MCP server {name}; set tools.mcp.{name} in config.yaml")
        })?;
        match server.missing_program() {
            Some(it) => Err(format!("{it} is no program; check tools.mcp.{name}.command")),
            None => Ok(server),
        }
    }
}

impl TryFrom<String> for Service {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url) if has_credentials(&url) => Err("a URL may not hold a user name or a password"),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url)),
            _ => Err("write the URL as https://HOST/PATH"),
        }
    }
}

/// Spells each host as a parsed URL does, so that the two can be compared.
fn hosts<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeSet<String>, D::Error> {
    let spelled = |entry: &str| {
        let (host, port) = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
            Some((host, port)) => (host, format!(":{}", port.parse::<u16>().ok()?)),
            None => (entry, String::new()),
        };
        let host = Host::parse(host.trim_end_matches('.')).ok().filter(|_| !host.contains('*'))?;
        Some(format!("{host}{port}"))
    };
    let wrong = || Error::custom("write a private host as wiki.lan, 10.0.0.5:8080 or [fd00::5]");
    Vec::<String>::deserialize(from)?.iter().map(|it| spelled(it).ok_or_else(wrong)).collect()
}
