//! A service's HTTP API.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use protocol::Limits;
use serde_json::Value;

use crate::{
    fault::{Fault, Retry},
    json::Fields,
};

/// Longer than a long poll.
const PATIENCE: Duration = Duration::from_secs(45);
const USER_AGENT: &str = concat!("bundlefabric/", env!("CARGO_PKG_VERSION"));

pub(crate) struct Web {
    client: reqwest::Client,
    base: String,
    headers: HeaderMap,
}

pub(crate) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    /// Null if the body is no JSON.
    pub json: Value,
}

impl Web {
    /// Each of `headers` goes with every request.
    pub(crate) fn new(base: &str, headers: &[(&'static str, &str)]) -> Result<Self, Fault> {
        // A redirect would take the token and the answer to a host that the owner did not name.
        let client = models::client(base).redirect(reqwest::redirect::Policy::none());
        let client = client.timeout(PATIENCE).user_agent(USER_AGENT).build().map_err(unreached)?;
        Ok(Self { client, base: base.into(), headers: header_map(headers)? })
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Reply, Fault> {
        self.send(Method::GET, path, &[], None).await
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Result<Reply, Fault> {
        self.send(Method::POST, path, &[], Some(body.to_string())).await
    }

    /// An empty `path` is the base itself, exactly as it was given.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        more: &[(&'static str, &str)],
        json: Option<String>,
    ) -> Result<Reply, Fault> {
        let base = if path.is_empty() { &self.base } else { self.base.trim_end_matches('/') };
        let request = self.client.request(method, format!("{base}{path}"));
        let mut request = request.headers(self.headers.clone()).headers(header_map(more)?);
        if let Some(json) = json {
            request =
                request.header(header::CONTENT_TYPE, "application/json; charset=utf-8").body(json);
        }
        let (mut reply, mut body) = (request.send().await.map_err(unreached)?, Vec::new());
        while let Some(bytes) = reply.chunk().await.map_err(unreached)? {
            Limits::CHANNEL_REPLY.check(body.len() + bytes.len()).map_err(Fault::soon)?;
            body.extend(bytes);
        }
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Ok(Reply { status: reply.status(), headers: reply.headers().clone(), json })
    }
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        reader::retry_after(self.header("retry-after")?, SystemTime::now())
    }

    /// The JSON of a success. A refusal has its words at `pointer`, and its status says what follows.
    pub(crate) fn success(self, pointer: &str) -> Result<Value, Fault> {
        if self.status.is_success() { Ok(self.json) } else { Err(self.fault(None, pointer)) }
    }

    /// A refusal, with `retry` where the service says that in a way of its own.
    pub(crate) fn fault(&self, retry: Option<Retry>, pointer: &str) -> Fault {
        let usual = match self.status.as_u16() {
            401 => Retry::Unauthorized,
            429 => Retry::Limited(self.retry_after()),
            408 | 500.. => self.retry_after().map_or(Retry::Soon, |it| Retry::Limited(Some(it))),
            _ => Retry::Never,
        };
        let why = match self.json.pointer(pointer).map_or("", Fields::text) {
            "" => format!("the service replied {}", self.status),
            words => format!("the service replied: {words}"),
        };
        Fault::new(retry.unwrap_or(usual), why)
    }
}

/// A field that a success must have.
pub(crate) fn expected(field: &Value) -> Result<String, Fault> {
    field.id().ok_or_else(|| {
        Fault::new(Retry::Never, "the reply is not that service's; check `base_url`")
    })
}

fn header_map(headers: &[(&'static str, &str)]) -> Result<HeaderMap, Fault> {
    let header = |(name, value): &(&'static str, &str)| {
        let unfit = |_| Fault::new(Retry::Unauthorized, "the token is not one line of plain text");
        let mut value = HeaderValue::from_str(value).map_err(unfit)?;
        value.set_sensitive(true);
        Ok((header::HeaderName::from_static(name), value))
    };
    headers.iter().map(header).collect()
}

/// Telegram has its token in the URL.
fn unreached(error: reqwest::Error) -> Fault {
    Fault::soon(format!("can't reach the service: {}", models::root_of(&error.without_url())))
}
