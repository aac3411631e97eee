//! Ollama's `/api/embed`, and OpenAI's `/embeddings`, which many other servers speak too.

use std::{error::Error, time::Duration};

use secrets::Keyring;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{EmbedError, Service, Urgency, choice::Dialect};

const CONNECTING: Duration = Duration::from_secs(3);
/// Ollama may have to load the model first.
const FOR_A_SEARCH: Duration = Duration::from_secs(10);
const FOR_A_BATCH: Duration = Duration::from_secs(120);

pub(crate) struct Client {
    http: reqwest::Client,
    url: String,
    model: String,
    key: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply {
    Ollama { embeddings: Vec<Vec<f32>> },
    OpenAi { data: Vec<Numbered> },
}

#[derive(Deserialize)]
struct Numbered {
    /// Some compatible servers leave it out, and keep the order.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Client {
    pub(crate) fn new(
        Service { dialect, model, base_url, api_key }: &Service,
        keyring: &Keyring,
    ) -> Result<Self, EmbedError> {
        let url = match dialect {
            Dialect::Ollama => format!("{base_url}/api/embed"),
            Dialect::OpenAi => format!("{base_url}/embeddings"),
        };
        // A redirect would take the texts to a host that the owner did not name.
        let http = client(&url).redirect(reqwest::redirect::Policy::none()).build();
        let http =
            http.map_err(|cause| EmbedError::Service { url: url.clone(), cause: root_of(&cause) })?;
        let key = api_key.as_ref().map(|key| keyring.reveal(key)).transpose()?;
        Ok(Self { http, url, model: model.clone(), key })
    }

    pub(crate) async fn embed(
        &self,
        texts: &[&str],
        urgency: Urgency,
    ) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.ask(texts, urgency).await.map_err(|cause| {
            // A server may quote the key that it refuses.
            let cause = self.key.iter().fold(cause, |cause, key| cause.replace(key, "[the key]"));
            EmbedError::Service { url: self.url.clone(), cause: cause.chars().take(300).collect() }
        })
    }

    async fn ask(&self, texts: &[&str], urgency: Urgency) -> Result<Vec<Vec<f32>>, String> {
        let patience = if urgency == Urgency::Now { FOR_A_SEARCH } else { FOR_A_BATCH };
        let request =
            self.http.post(&self.url).timeout(patience).header("content-type", "application/json");
        let request = self.key.iter().fold(request, reqwest::RequestBuilder::bearer_auth);
        let request = request.body(json!({ "model": self.model, "input": texts }).to_string());
        let reply = request.send().await.map_err(|cause| root_of(&cause))?;
        let (status, body) =
            (reply.status(), reply.bytes().await.map_err(|cause| root_of(&cause))?);
        if !status.is_success() {
            let error = serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].take();
            let message = error["message"].as_str().or(error.as_str());
            return Err(
                message.map_or(status.to_string(), |message| format!("{status}: {message}"))
            );
        }
        let vectors = match serde_json::from_slice(&body).map_err(|_| "its reply has none")? {
            Reply::Ollama { embeddings } => embeddings,
            Reply::OpenAi { mut data } => {
                data.sort_by_key(|it| it.index);
                data.into_iter().map(|it| it.embedding).collect()
            }
        };
        let is_whole = vectors.len() == texts.len()
            && vectors.iter().all(|it| !it.is_empty() && it.len() == vectors[0].len());
        is_whole.then_some(vectors).ok_or("its reply does not have one for each text".into())
    }
}

/// Chooses the cryptography for TLS, since our dependencies bring more than one kind.
pub fn prepare_tls() {
    // It fails only if a provider is installed already, which is as good.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

/// How any service that the owner named is dialled.
pub fn client(url: &str) -> reqwest::ClientBuilder {
    prepare_tls();
    let client = reqwest::Client::builder().connect_timeout(CONNECTING);
    // Plain HTTP is for a server nearby, and a proxy would see the texts.
    if url.starts_with("http://") { client.no_proxy() } else { client }
}

/// reqwest's own message says only that a request failed.
pub fn root_of(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |it| (*it).source()).last().unwrap_or(error).to_string()
}
