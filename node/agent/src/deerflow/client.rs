//! Requests to DeerFlow's gateway, signed in.

use std::{fmt, time::Duration};

use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{CONTENT_TYPE, COOKIE, SET_COOKIE},
    redirect::Policy,
};
use secrets::Keyring;
use serde_json::Value;
use tokio::sync::Mutex;
use url::form_urlencoded;

use super::{Fault, SERVER, Settings, Use};

/// A stream has a heartbeat every 15 seconds, but an install waits in silence for a model.
const SILENCE: Duration = Duration::from_secs(120);

/// One account at one DeerFlow.
pub struct Client {
    pub(super) settings: Settings,
    keyring: Keyring,
    http: reqwest::Result<reqwest::Client>,
    session: Mutex<Option<Session>>,
    /// Held while a skill is installed or removed.
    pub(super) shelving: Mutex<()>,
}

#[derive(Clone, PartialEq, Eq)]
struct Session {
    token: String,
    csrf: String,
}

/// The body of a request, with its type.
pub(super) struct Body(pub String, pub Vec<u8>);

impl From<Value> for Body {
    fn from(json: Value) -> Self {
        Self("application/json".into(), json.to_string().into())
    }
}

impl Client {
    /// It signs in when it is first used.
    pub fn new(settings: Settings, keyring: Keyring) -> Self {
        // A redirect could take the password or an intent elsewhere.
        let http = models::client(settings.url.0.as_str()).redirect(Policy::none());
        let http = http.read_timeout(SILENCE).build();
        Self { settings, keyring, http, session: None.into(), shelving: ().into() }
    }

    /// Tries the account, the model and the entry for the node, and gives the URL in that entry.
    pub async fn check(&self) -> Result<String, Fault> {
        let servers = self.get("api/mcp/config", "show its MCP servers").await?;
        let models = self.get("api/models", "list its models").await?;
        let names = Vec::from_iter(items(&models["models"]).filter_map(|it| it["name"].as_str()));
        let (ours, wanted) = (&servers["mcp_servers"][SERVER], self.settings.model.as_deref());
        let url = ours["url"].as_str().filter(|_| ours["enabled"] != false).unwrap_or_default();
        Err(Fault::lasting(match wanted {
            _ if names.is_empty() => "has no model".into(),
            Some(name) if !names.contains(&name) => {
                format!("has no model `{name}`, but {}", names.join(", "))
            }
            _ if !url.ends_with(Use::PATH) || ours["tool_name_prefix"] == false => {
                format!("has no MCP server `{SERVER}` that leads to {} of this node", Use::PATH)
            }
            _ => return Ok(url.into()),
        }))
    }

    /// Here and below, `to` says what for, as in "refused to …".
    pub(super) async fn get(&self, path: &str, to: &str) -> Result<Value, Fault> {
        self.json(self.send(Method::GET, path, None).await?, to).await
    }

    pub(super) async fn post(
        &self,
        path: &str,
        body: impl Into<Body>,
        to: &str,
    ) -> Result<Value, Fault> {
        self.json(self.send(Method::POST, path, Some(body.into())).await?, to).await
    }

    /// Like [`Self::send`], for a change that is as good as made if the reply is `moot`.
    pub(super) async fn ensure(
        &self,
        (method, path, body): (Method, &str, Option<Body>),
        moot: StatusCode,
        to: &str,
    ) -> Result<(), Fault> {
        match self.send(method, path, body).await? {
            reply if reply.status() == moot => Ok(()),
            reply => Fault::check(reply, to).await.map(drop),
        }
    }

    /// Signs in again, once, if the session has run out.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<Body>,
    ) -> Result<Response, Fault> {
        let mut refused = None;
        loop {
            let session = self.session(refused.as_ref()).await?;
            let request = session.sign(self.request(method.clone(), path, body.as_ref())?);
            let reply = request.send().await.map_err(|cause| self.unreachable(&cause))?;
            if reply.status() != StatusCode::UNAUTHORIZED || refused.replace(session).is_some() {
                return Ok(reply);
            }
        }
    }

    pub(super) async fn json(&self, reply: Response, to: &str) -> Result<Value, Fault> {
        let bytes = Fault::check(reply, to).await?.bytes().await;
        serde_json::from_slice(&bytes.map_err(|cause| self.unreachable(&cause))?)
            .map_err(|_| self.stranger())
    }

    async fn session(&self, refused: Option<&Session>) -> Result<Session, Fault> {
        let mut session = self.session.lock().await;
        match session.as_ref().filter(|it| Some(*it) != refused) {
            Some(current) => Ok(current.clone()),
            None => Ok(session.insert(self.sign_in().await?).clone()),
        }
    }

    async fn sign_in(&self) -> Result<Session, Fault> {
        let Settings { email, password, .. } = &self.settings;
        let password = crate::outside::reveal(&self.keyring, password).await;
        let password = password.map_err(|why| Fault::lasting(format!("has no password: {why}")))?;
        let fields = [("username", email), ("password", &password)];
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let form = Body("application/x-www-form-urlencoded".into(), form.into());

        let reply = self.request(Method::POST, "api/v1/auth/login/local", Some(&form))?.send();
        let reply = reply.await.map_err(|cause| self.unreachable(&cause))?;
        let reply = Fault::check(reply, &format!("sign in {email}")).await?;
        let cookie = |name: &str| {
            let all = reply.headers().get_all(SET_COOKIE).iter().filter_map(|it| it.to_str().ok());
            let value = all.filter_map(|it| it.strip_prefix(name)?.split(';').next()).next();
            value.map(String::from).ok_or_else(|| self.stranger())
        };
        let session = Session { token: cookie("access_token=")?, csrf: cookie("csrf_token=")? };

        // It lists our tools once. If this node was down then, it remembers that there are none.
        let reset = session.sign(self.request(Method::POST, "api/mcp/cache/reset", None)?).send();
        let reset = reset.await.map_err(|cause| self.unreachable(&cause))?;
        Fault::check(reset, &format!("take {email} for an admin")).await.map(|_| session)
    }

    fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<&Body>,
    ) -> Result<RequestBuilder, Fault> {
        let http = self.http.as_ref().map_err(|cause| self.unreachable(cause))?;
        let request = http.request(method, format!("{}/{path}", self.base()));
        Ok(match body {
            Some(Body(kind, bytes)) => request.header(CONTENT_TYPE, kind).body(bytes.clone()),
            None => request,
        })
    }

    fn base(&self) -> &str {
        self.settings.url.0.as_str().trim_end_matches('/')
    }

    fn unreachable(&self, cause: &reqwest::Error) -> Fault {
        Fault::passing(format!("can't be reached at {}: {}", self.base(), models::root_of(cause)))
    }

    pub(super) fn stranger(&self) -> Fault {
        Fault::lasting(format!("is not what answers at {}; give its gateway's URL", self.base()))
    }
}

impl Session {
    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        let Self { token, csrf } = self;
        let cookies = format!("access_token={token}; csrf_token={csrf}");
        request.header(COOKIE, cookies).header("X-CSRF-Token", csrf)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeerFlow at {}", self.base())
    }
}

/// The items of a list, and none of anything else.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
