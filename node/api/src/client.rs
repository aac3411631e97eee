//! Makes [`Call`]s: over HTTP, or to a router in this process.

use std::{error::Error as StdError, sync::Arc};

use bytes::Bytes;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, future::BoxFuture, stream::BoxStream};
use http::{Method, Request, Response, header};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Call, Done, Envelope, Error, Kind, audit::ExportAudit};

/// Why a request or its reply did not get through.
pub type Failure = Box<dyn StdError + Send + Sync>;

/// A reply whose body is on its way.
pub type Arriving = Response<BoxStream<'static, Result<Bytes, Failure>>>;

/// Carries a request to a node, and its reply back.
pub trait Transport: Send + Sync {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Arriving, Failure>>;
}

impl Transport for reqwest::Client {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Arriving, Failure>> {
        let send = async {
            let reply = self.execute(request.try_into()?).await?;
            let head = Response::builder().status(reply.status());
            Ok(head.body(reply.bytes_stream().err_into().boxed())?)
        };
        send.boxed()
    }
}

/// A typed client of one node.
#[derive(Clone)]
pub struct Client {
    transport: Arc<dyn Transport>,
    pub(crate) base: String,
    pub(crate) token: String,
}

impl Client {
    /// A client that reaches the node at `base` through `transport`.
    pub fn new(transport: impl Transport + 'static, base: &str, token: &str) -> Self {
        let base = base.trim_end_matches('/').into();
        Self { transport: Arc::new(transport), base, token: token.into() }
    }

    /// The same node, with another token.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// Makes one call.
    pub async fn call<C: Call>(&self, call: C) -> Result<C::Reply, Error> {
        self.read(self.send(C::METHOD, C::PATH, call).await?).await
    }

    /// Gives the audit log as a file, piece by piece.
    pub async fn export_audit(
        &self,
        call: ExportAudit,
    ) -> Result<impl Stream<Item = Result<Bytes, Error>>, Error> {
        let reply = self.send(Method::GET, ExportAudit::PATH, call).await?;
        if !reply.status().is_success() {
            return Err(self.read::<Done>(reply).await.err().unwrap_or_else(|| self.unlike()));
        }
        Ok(reply.into_body().map_err(|error| self.silent(&*error)))
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        call: impl Serialize,
    ) -> Result<Arriving, Error> {
        let request =
            self.request(method, path, call).map_err(|error| Kind::Invalid.error(error))?;
        self.transport.send(request).await.map_err(|error| self.silent(&*error))
    }

    async fn read<T: DeserializeOwned>(&self, reply: Arriving) -> Result<T, Error> {
        let pieces: Result<Vec<_>, _> = reply.into_body().try_collect().await;
        self.open(&pieces.map_err(|error| self.silent(&*error))?.concat())
    }

    /// Takes the data, or the error, out of a reply.
    pub(crate) fn open<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, Error> {
        match serde_json::from_slice(body) {
            Ok(Envelope { data: Some(data), .. }) => Ok(data),
            Ok(Envelope { error: Some(message), details: Some(details), .. }) => {
                Err(Error { message, details })
            }
            _ => Err(self.unlike()),
        }
    }

    fn unlike(&self) -> Error {
        Kind::Unavailable
            .error(format!("{} does not answer like a node of this version", self.base))
    }

    /// The error for a node that could not be reached, with the innermost cause.
    pub(crate) fn silent(&self, error: &dyn StdError) -> Error {
        let cause = std::iter::successors(Some(error), |it| (*it).source()).last().unwrap_or(error);
        Kind::Unavailable.error(format!("the node at {} did not answer: {cause}", self.base))
    }

    fn request(
        &self,
        method: Method,
        route: &str,
        call: impl Serialize,
    ) -> Result<Request<Bytes>, Failure> {
        let mut fields: serde_json::Map<_, _> =
            serde_json::from_value(serde_json::to_value(call)?)?;
        fields.retain(|_, value| !value.is_null());
        let mut url = reqwest::Url::parse(&self.base)?;
        for part in route.split('/').skip(1) {
            let field =
                part.strip_prefix('{').and_then(|name| fields.remove(name.trim_end_matches('}')));
            let mut path =
                url.path_segments_mut().map_err(|()| "the node's address is not a URL")?;
            path.pop_if_empty().push(field.as_ref().and_then(Value::as_str).unwrap_or(part));
        }
        let body = if method == Method::GET {
            url.set_query(Some(&serde_urlencoded::to_string(fields)?));
            Bytes::new()
        } else {
            serde_json::to_vec(&fields)?.into()
        };
        let request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::HOST, url.authority())
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token))
            .header(header::CONTENT_TYPE, "application/json");
        Ok(request.body(body)?)
    }
}
