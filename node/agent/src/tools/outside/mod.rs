//! The tools that reach outside this machine: the web, a search engine, a browser, MCP servers.

mod brave;
mod browser;
mod excerpt;
mod fetch;
#[cfg(test)]
mod fixtures;
mod mcp;
mod process;
mod settings;
mod trial;

use std::path::PathBuf;

use protocol::Permissions;
use reqwest::redirect::Policy;
use secrets::{Keyring, Reference};
use url::Url;

pub(crate) use self::settings::Service;
pub use self::settings::Settings;
use self::{brave::BraveSearch, browser::BrowserControl, fetch::WebFetch};
use super::{Tool, parse};

const WEB_FETCH: &str = "web_fetch";
const BRAVE_SEARCH: &str = "brave_search";
const BROWSER_CONTROL: &str = "browser_control";
/// The name of a server follows it.
const MCP: &str = "mcp:";

/// What one task's tools may use.
#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) permissions: Permissions,
    pub(crate) keyring: Keyring,
    /// The task's own, out of the sandbox's reach. It outlasts a restart, and goes with the task.
    pub(crate) folder: PathBuf,
}

/// Whether `id` is that of an outside tool, set up on this node or not.
pub fn is_known(id: &str) -> bool {
    [WEB_FETCH, BRAVE_SEARCH, BROWSER_CONTROL].contains(&id) || id.starts_with(MCP)
}

/// The tools behind an id that a bundle declares, or nothing if it is no outside tool's.
pub(crate) async fn open(
    id: &str,
    context: &Context,
) -> Option<Result<Vec<Box<dyn Tool>>, String>> {
    fn alone(tool: impl Tool + 'static) -> Vec<Box<dyn Tool>> {
        vec![Box::new(tool)]
    }
    let tools = match id {
        WEB_FETCH => Ok(alone(WebFetch::new(context))),
        BRAVE_SEARCH => BraveSearch::new(context).map(alone),
        BROWSER_CONTROL => BrowserControl::new(context).map(alone),
        _ => mcp::open(id.strip_prefix(MCP)?, context).await,
    };
    Some(tools.map_err(|cause| context.redact(&cause)))
}

/// Whether the model says how much of the result of `tool` it wants.
pub(crate) fn gives_excerpts(tool: &str) -> bool {
    [WEB_FETCH, BROWSER_CONTROL].contains(&tool)
}

impl Context {
    /// It comes before any cut, which could leave half a secret.
    fn redact(&self, text: &str) -> String {
        self.keyring.scanner().redact(text).into_owned()
    }

    /// `text` as the address of a page on a host that the bundle declares.
    fn page(&self, text: &str) -> Result<Url, String> {
        let url = Url::parse(text)
            .map_err(|cause| format!("that is no URL ({cause}); write it as https://HOST/PATH"))?;
        let ("http" | "https", Some(host)) = (url.scheme(), url.host_str()) else {
            return Err(format!("only http: and https: are opened, not {}:", url.scheme()));
        };
        if has_credentials(&url) {
            return Err("a URL may not hold a user name or a password".into());
        }
        if !self.permissions.allows_host(host) {
            return Err(format!("the bundle does not declare {host}. {}", self.declared()));
        }
        Ok(url)
    }

    fn declared(&self) -> String {
        match &Vec::from_iter(self.permissions.hosts.iter().map(String::as_str))[..] {
            [] => "No host can be reached.".into(),
            hosts => format!("Only these hosts can be reached: {}", hosts.join(", ")),
        }
    }

    async fn reveal(&self, reference: &Reference) -> Result<String, String> {
        reveal(&self.keyring, reference).await
    }
}

pub(crate) async fn reveal(keyring: &Keyring, reference: &Reference) -> Result<String, String> {
    let (keyring, reference) = (keyring.clone(), reference.clone());
    let secret = tokio::task::spawn_blocking(move || keyring.reveal(&reference)).await;
    secret.map_err(|cause| cause.to_string())?.map_err(|cause| cause.to_string())
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// A client for a service that the owner named. A redirect may not take the key elsewhere.
fn service_client(url: &Url) -> Result<reqwest::Client, String> {
    let origin = url.origin();
    let at_home = Policy::custom(move |hop| match hop.url().origin() == origin {
        true => Policy::default().redirect(hop),
        false => hop.stop(),
    });
    models::client(url.as_str()).redirect(at_home).build().map_err(|cause| models::root_of(&cause))
}
