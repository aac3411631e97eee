//! What happens around every request to the daemon: it is limited, counted and logged.

mod address;
mod limits;
mod log;

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Instant,
};

use api::{
    Call, Error, Kind,
    access::Rank,
    auth::{ChangePassword, Enter, Login},
    channels::HOOKS,
    demo::Redeem,
};
use axum::{
    extract::{ConnectInfo, MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use node::{Actor, Node, Proxies};
use serde::Serialize;

use self::{
    limits::{Caller, Limits, UsedUp},
    log::{AccessLog, Writer},
};
use crate::{guard, metrics::Metrics};

/// Where a `POST` tries a password or a code.
const SIGN_IN: [&str; 4] = [Login::PATH, Enter::PATH, ChangePassword::PATH, Redeem::PATH];
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"];
/// In place of a method or a path that is the caller's own invention.
const OTHER: &str = "other";
/// As nginx writes it.
const HUNG_UP: u16 = 499;

pub(crate) struct Traffic {
    node: Node,
    proxies: Proxies,
    limits: Limits,
    log: AccessLog,
    pub metrics: Metrics,
}

/// One request. No part of it is text that the caller chose, so none can be a secret.
#[derive(Clone, Serialize)]
struct Visit {
    at: Timestamp,
    address: IpAddr,
    actor: Option<String>,
    method: &'static str,
    route: String,
    status: u16,
    ms: f64,
}

impl Traffic {
    pub(crate) fn start(node: Node) -> Result<(Arc<Self>, Writer), Error> {
        let (proxies, limits) = node.traffic_rules()?;
        let metrics = Metrics::new().map_err(|cause| Kind::Internal.error(cause))?;
        let (log, writer) = AccessLog::open(node.clone(), metrics.dropped_lines.clone());
        Ok((Arc::new(Self { node, proxies, limits: limits.into(), log, metrics }), writer))
    }

    /// The token is checked before any allowance, so that nobody's guesses shut out a valid one.
    fn admit(
        &self,
        visit: &Visit,
        actor: Option<&Actor>,
        token: Option<&str>,
    ) -> Result<(), UsedUp> {
        let mut doors = SIGN_IN.iter().chain(&dashboard::SIGN_IN);
        let signs_in = visit.method == "POST" && doors.any(|door| *door == visit.route);
        match actor.map(Actor::rank) {
            Some(Rank::Owner) => Ok(()),
            _ if signs_in => self.limits.sign_in.spend(Caller::at(visit)),
            // A service sends all its users' messages from a few addresses.
            _ if visit.route == HOOKS => self.limits.token_requests.spend(Caller::at(visit)),
            None if token.is_some_and(|it| self.node.is_pass(it)) => {
                self.limits.token_requests.spend(Caller::at(visit))
            }
            None if token.is_some() => self.limits.wrong_tokens.spend(Caller::at(visit)),
            Some(Rank::Ingest | Rank::Read | Rank::Agent | Rank::Publish) => {
                self.limits.token_requests.spend(Caller::of(visit))
            }
            _ => self.limits.requests.spend(Caller::of(visit)),
        }
    }
}

pub(crate) async fn watch(
    State(traffic): State<Arc<Traffic>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let (began, headers) = (Instant::now(), request.headers());
    let token = guard::bearer(headers);
    let actor = match token {
        Some(token) => traffic.node.identify(token).ok(),
        None if request.uri().path().starts_with("/api") => None,
        None => dashboard::visitor(&traffic.node, headers),
    };
    let visit = Visit {
        at: Timestamp::now(),
        address: address::client(peer.ip(), headers, &traffic.proxies),
        actor: actor.as_ref().map(|actor| actor.name().into()),
        method: METHODS.into_iter().find(|it| request.method() == it).unwrap_or(OTHER),
        route: request.extensions().get().map_or(OTHER, MatchedPath::as_str).into(),
        status: HUNG_UP,
        ms: 0.0,
    };
    let admitted = traffic.admit(&visit, actor.as_ref(), token);
    let mut under_way = UnderWay { traffic: &traffic, began, visit };
    let response = match admitted {
        Ok(()) => next.run(request).await,
        Err(used_up) => used_up.into_response(),
    };
    under_way.visit.status = response.status().as_u16();
    response
}

/// Puts a request on record when it is dropped, as it also is when the caller hangs up.
struct UnderWay<'a> {
    traffic: &'a Traffic,
    began: Instant,
    visit: Visit,
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        let (visit, took) = (&self.visit, self.began.elapsed());
        self.traffic.metrics.count(visit.method, &visit.route, visit.status, took);
        self.traffic.log.add(Visit { ms: took.as_micros() as f64 / 1e3, ..visit.clone() });
    }
}
