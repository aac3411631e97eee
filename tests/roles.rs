//! Every route against every role, every scope, a wrong token and none.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    http::{call, token},
    users::{signed_in, unlimited},
    world::World,
};

const ANYONE: &[&str] =
    &["nobody", "wrong token", "demo", "user", "read", "agent", "publish", "admin", "owner"];
const SIGNED_IN: &[&str] = &["demo", "user", "read", "agent", "publish", "admin", "owner"];
const NOT_DEMO: &[&str] = &["user", "read", "agent", "publish", "admin", "owner"];
const READERS: &[&str] = &["read", "agent", "publish", "admin", "owner"];
const AGENTS: &[&str] = &["agent", "publish", "admin", "owner"];
const PUBLISHERS: &[&str] = &["publish", "admin", "owner"];
const ADMINS: &[&str] = &["admin", "owner"];
const OWNER: &[&str] = &["owner"];

/// Who gets as far as each route's use case.
const TABLE: &[(&str, &[&str])] = &[
    ("GET /api", SIGNED_IN),
    ("GET /api/activity", READERS),
    ("GET /api/agents", AGENTS),
    ("POST /api/agents/claim", AGENTS),
    ("GET /api/audit", ADMINS),
    ("GET /api/audit/export", ADMINS),
    ("POST /api/audit/verify", ADMINS),
    ("GET /api/audit/{id}", ADMINS),
    ("POST /api/auth/enter", ANYONE),
    ("POST /api/auth/login", ANYONE),
    ("POST /api/auth/logout", SIGNED_IN),
    ("GET /api/auth/me", SIGNED_IN),
    ("POST /api/auth/password", SIGNED_IN),
    ("POST /api/auth/ticket", OWNER),
    ("GET /api/bundles", SIGNED_IN),
    ("POST /api/bundles/add", PUBLISHERS),
    ("POST /api/bundles/build", PUBLISHERS),
    ("GET /api/bundles/diff", SIGNED_IN),
    ("GET /api/bundles/download", READERS),
    ("POST /api/bundles/export", OWNER),
    ("POST /api/bundles/fetch", ADMINS),
    ("GET /api/bundles/file", SIGNED_IN),
    ("POST /api/bundles/fuse", PUBLISHERS),
    ("POST /api/bundles/gc", OWNER),
    ("POST /api/bundles/open", ADMINS),
    ("GET /api/bundles/origin", OWNER),
    ("POST /api/bundles/publish", PUBLISHERS),
    ("POST /api/bundles/rate", ADMINS),
    ("POST /api/bundles/refresh", OWNER),
    ("POST /api/bundles/remove", ADMINS),
    ("POST /api/bundles/revoke", PUBLISHERS),
    ("GET /api/bundles/show", SIGNED_IN),
    ("POST /api/bundles/test", READERS),
    ("POST /api/bundles/unfollow", ADMINS),
    ("POST /api/bundles/verify", READERS),
    ("GET /api/channels", ADMINS),
    ("POST /api/channels/pair", OWNER),
    ("POST /api/channels/unpair", ADMINS),
    ("POST /api/circles/add", ADMINS),
    ("POST /api/circles/remove", ADMINS),
    ("GET /api/config", OWNER),
    ("POST /api/config", OWNER),
    ("POST /api/config/unset", OWNER),
    ("GET /api/demo/invites", ADMINS),
    ("POST /api/demo/invites", ADMINS),
    ("POST /api/demo/invites/revoke", ADMINS),
    ("POST /api/demo/redeem", ANYONE),
    ("GET /api/demo/stats", ADMINS),
    ("GET /api/demo/users/{id}", SIGNED_IN),
    ("GET /api/doctor", OWNER),
    ("POST /api/doctor/model", OWNER),
    ("GET /api/embedder", SIGNED_IN),
    ("POST /api/embedder/fill", PUBLISHERS),
    ("POST /api/enforcement/approve", ADMINS),
    ("GET /api/enforcement/blocked", ADMINS),
    ("POST /api/enforcement/reject", ADMINS),
    ("GET /api/events", SIGNED_IN),
    ("GET /api/friends", ADMINS),
    ("POST /api/friends/add", ADMINS),
    ("POST /api/friends/block", ADMINS),
    ("POST /api/friends/confirm", ADMINS),
    ("POST /api/friends/invite", ADMINS),
    ("POST /api/friends/mirror", ADMINS),
    ("POST /api/friends/remove", ADMINS),
    ("POST /api/friends/rename", ADMINS),
    ("GET /api/friends/shared", ADMINS),
    ("POST /api/gate/check", NOT_DEMO),
    ("POST /api/gate/hook/holds", OWNER),
    ("POST /api/gate/hook/install", OWNER),
    ("POST /api/gate/hook/uninstall", OWNER),
    ("DELETE /api/ingest/{source}", PUBLISHERS),
    ("POST /api/ingest/{source}", PUBLISHERS),
    ("PUT /api/ingest/{source}", PUBLISHERS),
    ("POST /api/installs", OWNER),
    ("POST /api/installs/check", OWNER),
    ("POST /api/installs/remove", OWNER),
    ("POST /api/key/retire", OWNER),
    ("GET /api/logs", OWNER),
    ("GET /api/memory", SIGNED_IN),
    ("POST /api/memory/forget", SIGNED_IN),
    ("POST /api/memory/keep", OWNER),
    ("GET /api/modules", OWNER),
    ("GET /api/modules/{name}", OWNER),
    ("GET /api/openapi.json", SIGNED_IN),
    ("POST /api/releases/expected", READERS),
    ("POST /api/releases/statements", READERS),
    ("POST /api/resolve", SIGNED_IN),
    ("GET /api/search", SIGNED_IN),
    ("GET /api/secrets", OWNER),
    ("POST /api/secrets", OWNER),
    ("POST /api/secrets/import", OWNER),
    ("POST /api/secrets/remove", OWNER),
    ("GET /api/sources", ADMINS),
    ("POST /api/sources/add", OWNER),
    ("GET /api/sources/documents", PUBLISHERS),
    ("POST /api/sources/remove", OWNER),
    ("GET /api/stats", ADMINS),
    ("GET /api/status", SIGNED_IN),
    ("POST /api/stop", OWNER),
    ("GET /api/tasks", SIGNED_IN),
    ("POST /api/tasks", SIGNED_IN),
    ("GET /api/tasks/{id}", SIGNED_IN),
    ("PUT /api/tasks/{id}", ADMINS),
    ("POST /api/tasks/{id}/cancel", SIGNED_IN),
    ("GET /api/tasks/{id}/progress", SIGNED_IN),
    ("GET /api/tasks/{id}/steps", SIGNED_IN),
    ("POST /api/tasks/{id}/result", AGENTS),
    ("POST /api/tasks/{id}/retry", SIGNED_IN),
    ("GET /api/tokens", OWNER),
    ("POST /api/tokens", OWNER),
    ("POST /api/tokens/revoke", OWNER),
    ("GET /api/transcript", ADMINS),
    ("POST /api/uploads", PUBLISHERS),
    ("POST /api/uploads/discard", PUBLISHERS),
    ("GET /api/users", ADMINS),
    ("POST /api/users", ADMINS),
    ("POST /api/users/password", ADMINS),
    ("POST /api/users/remove", ADMINS),
    ("POST /api/users/role", ADMINS),
    ("GET /api/workers", ADMINS),
    ("POST /api/workers/invite", OWNER),
    ("POST /api/workers/join", OWNER),
    ("POST /api/workers/leave", OWNER),
    ("POST /api/workers/remove", OWNER),
    ("GET /api/ws", SIGNED_IN),
    ("GET /health", ANYONE),
    ("GET /metrics", READERS),
];

/// Routes that the OpenAPI document does not describe.
const UNDESCRIBED: &[(&str, &[&str])] = &[("POST /mcp", SIGNED_IN)];

#[test]
fn every_route_of_the_openapi_document_has_a_row() -> Result<()> {
    let world = World::new()?;
    let (_, document) = call(&world.daemon("team")?, "GET /api/openapi.json", &Value::Null)?;
    let mut described = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().context("the document has paths")? {
        let methods = methods.as_object().context("a path has methods")?.keys();
        described.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let rows = BTreeSet::from_iter(TABLE.iter().map(|(route, _)| route.to_string()));
    let unmatched = Vec::from_iter(described.symmetric_difference(&rows));
    assert!(unmatched.is_empty(), "in only one of the document and the table: {unmatched:#?}");
    Ok(())
}

#[test]
fn each_route_admits_exactly_the_callers_in_its_row() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let address = team.status()?.api.replace("http://", "");
    let mut faults = Vec::new();
    for &caller in ANYONE {
        let secret = match caller {
            "nobody" => None,
            "wrong token" => Some("wrong".into()),
            "owner" => Some(world.read("team/token")?.trim().to_owned()),
            "demo" | "user" | "admin" => Some(signed_in(&team, caller, caller)?),
            scope => Some(token(&team, scope, scope)?),
        };
        for (route, admitted) in TABLE.iter().chain(UNDESCRIBED) {
            let status = status_of(&address, route, secret.as_deref())?;
            let is_right = match (admitted.contains(&caller), SIGNED_IN.contains(&caller)) {
                (true, _) => ![401, 403, 405, 429].contains(&status) && status < 500,
                (false, false) => status == 401,
                (false, true) => status == 403,
            };
            faults.extend((!is_right).then(|| format!("{route} gave {caller} {status}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    Ok(())
}

/// The body is no JSON, so a call that is admitted changes nothing. A stream is read only to its status.
fn status_of(address: &str, route: &str, secret: Option<&str>) -> Result<u16> {
    let bearer = secret.map(|it| format!("Authorization: Bearer {it}\r\n")).unwrap_or_default();
    let body = if route.starts_with("GET") { "" } else { "!" };
    let request = format!(
        "{}?ref=none HTTP/1.1\r\nHost: localhost\r\n{bearer}Content-Length: {}\r\n\r\n{body}",
        route.replace(['{', '}'], ""),
        body.len()
    );
    let (mut stream, mut line) = (TcpStream::connect(address)?, String::new());
    stream.write_all(request.as_bytes())?;
    BufReader::new(stream).read_line(&mut line)?;
    Ok(line.split(' ').nth(1).context("a reply has a status")?.parse()?)
}
