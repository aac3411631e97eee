//! `web_fetch`: one page, as Markdown.

#[cfg(test)]
mod tests;

use std::time::Duration;

use async_trait::async_trait;
use reader::{AddressPolicy, Fetched, SiteError};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Context, WEB_FETCH, excerpt::Excerpt, parse};
use crate::tools::{Effect, Tool};

const PATIENCE: Duration = Duration::from_secs(60);
const REDIRECTS: usize = 10;

pub(super) struct WebFetch {
    context: Context,
    policy: AddressPolicy,
}

#[derive(Deserialize)]
struct Fetch {
    url: String,
    #[serde(flatten)]
    excerpt: Excerpt,
}

impl WebFetch {
    pub(super) fn new(context: &Context) -> Self {
        Self { context: context.clone(), policy: AddressPolicy::public() }
    }

    /// Where `url` leads, and the text there. Each redirect is judged as if it had been asked for.
    async fn follow(&self, mut url: Url) -> Result<(Url, String), String> {
        for _ in 0..=REDIRECTS {
            let policy = self.policy_for(&url).await?;
            url = match reader::fetch(&url, policy).await.map_err(explain)? {
                Fetched::Text(text) => return Ok((url, text)),
                Fetched::NeedsScripts => {
                    return Err(format!("{url} has no text until JavaScript runs"));
                }
                Fetched::Moved(to) => {
                    let to = self.context.page(to.as_str());
                    to.map_err(|cause| format!("{url} redirects, and {cause}"))?
                }
            };
        }
        Err(format!("there is no page after {REDIRECTS} redirects"))
    }

    async fn policy_for(&self, url: &Url) -> Result<AddressPolicy, String> {
        let policy = self.policy.clone();
        match url.host().filter(|_| self.context.settings.lists_as_private(url)) {
            Some(host) => policy.trusting(&host.to_owned()).await.map_err(|it| it.to_string()),
            None => Ok(policy),
        }
    }
}

#[async_trait]
impl Tool for WebFetch {
    fn offer(&self) -> models::chat::Tool {
        let hosts = self.context.declared();
        models::chat::Tool {
            name: WEB_FETCH.into(),
            description: format!("Reads a web page, a PDF or a text file as Markdown. {hosts}"),
            schema: Excerpt::offer(json!({
                "type": "object",
                "properties": {"url": {"type": "string"}},
                "required": ["url"],
            })),
        }
    }

    fn effect(&self, arguments: &Value) -> Result<Effect, String> {
        self.context.page(&parse::<Fetch>(arguments)?.url).map(|url| Effect::Fetches(url.into()))
    }

    async fn call(&self, arguments: &Value) -> Result<String, String> {
        let Fetch { url, excerpt } = parse(arguments)?;
        let page = tokio::time::timeout(PATIENCE, self.follow(self.context.page(&url)?)).await;
        let (url, text) = page.map_err(|_| format!("{url} did not come in {PATIENCE:?}"))??;
        Ok(format!("From {url}\n\n{}", excerpt.of(&self.context.redact(&text))?))
    }
}

fn explain(error: SiteError) -> String {
    match error {
        SiteError::Refused { .. } => {
            format!("{error}; only the node's owner can allow that, in tools.private_hosts")
        }
        _ => error.to_string(),
    }
}
