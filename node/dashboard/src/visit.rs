//! Who is looking, and their way to the API.

use api::{Call, Client, Error, Kind};
use axum::{
    Router,
    body::Body,
    extract::FromRequestParts,
    response::{IntoResponse, Redirect, Response},
};
use http::{Request, header, request::Parts};
use node::{Actor, Node};
use protocol::Digest;
use tower::ServiceExt;

use crate::{
    cookie::{Jar, proof},
    handler::Refusal,
    headers::CSRF,
    view::link,
};

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub(crate) struct Site {
    pub node: Node,
    /// It has no token.
    pub client: Client,
    pub api: Router,
    pub jar: Jar,
}

/// A request of someone who is signed in. If it is for a change, it has shown the proof.
#[derive(Clone)]
pub(crate) struct Visit {
    site: Site,
    token: String,
    actor: Actor,
}

impl Visit {
    pub(crate) async fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        self.site.client.with_token(&self.token).call(call).await
    }

    /// As tasks and the audit log have it.
    pub(crate) fn name(&self) -> &str {
        self.actor.name()
    }

    /// Whether to show the way to a call. The API checks again.
    pub(crate) fn can<C: Call>(&self) -> bool {
        self.actor.can::<C>()
    }

    /// For a part of a page that not every role has.
    pub(crate) async fn if_allowed<C: Call>(&self, call: C) -> Result<Option<C::Reply>> {
        if self.can::<C>() { self.call(call).await.map(Some) } else { Ok(None) }
    }

    /// Sends a request whose body, or whose reply, is a stream.
    pub(crate) async fn pass(&self, request: http::request::Builder, body: Body) -> Response {
        let request = request
            .header(header::HOST, "localhost")
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token));
        match request.body(body) {
            Ok(request) => self.site.api.clone().oneshot(request).await.into_response(),
            Err(cause) => Refusal(Kind::Invalid.error(cause)).into_response(),
        }
    }

    pub(crate) async fn stream(&self, address: &str) -> Response {
        self.pass(Request::get(address), Body::empty()).await
    }
}

impl FromRequestParts<Site> for Visit {
    type Rejection = Response;

    async fn from_request_parts(
        request: &mut Parts,
        site: &Site,
    ) -> std::result::Result<Self, Response> {
        let token = site.jar.token(&request.headers).unwrap_or_default();
        let is_change = !request.method.is_safe();
        // Hashes are compared, so the time that it takes says nothing about the proof.
        let shown = request.headers.get(CSRF).map(|it| Digest::of(it.as_bytes()));
        let is_proven = shown == Some(Digest::of(proof(&token).as_bytes()));
        match site.node.authenticate(&token) {
            Ok(actor) if is_proven || !is_change => Ok(Self { site: site.clone(), token, actor }),
            _ if is_change => {
                let refusal = Refusal(Kind::Unauthorized.error("sign in again to do that"));
                Err(([(header::WWW_AUTHENTICATE, "Cookie")], refusal).into_response())
            }
            _ => {
                let next = request.uri.path_and_query().map_or("/", |it| it.as_str());
                Err(Redirect::to(&link("/login", [("next", next)])).into_response())
            }
        }
    }
}
