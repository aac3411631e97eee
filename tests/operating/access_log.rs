//! The access log.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::{Server, bearer};
use crate::{
    http::token,
    world::{World, assert_has},
};

#[test]
fn it_says_who_called_what_and_nothing_that_they_sent() -> Result<()> {
    let world = World::new()?;
    let server = Server::start(&world, &[])?;
    let secret = token(&server.node, "read", "ci")?;
    let ci = bearer(&secret);
    server.send("GET /api/tasks/private?q=private", &ci, "")?;
    server.send("POST /api/resolve", &ci, r#"{"intent": "private"}"#)?;
    server.send("POST /api/auth/login", "", r#"{"name": "private", "password": "private"}"#)?;
    server.send("private /api/private", &bearer("private"), "")?;
    server.send("POST /mcp", &ci, "private")?;
    server.send("GET /join?code=private", "", "")?;
    server.node.ok(&["stop"])?;

    let line = server.logged("/api/tasks/{id}")?;
    assert_eq!(
        json!([line["address"], line["actor"], line["method"], line["status"]]),
        json!(["127.0.0.1", "token:ci", "GET", 404])
    );
    assert!(line["at"].is_string() && line["ms"].is_f64(), "{line}");
    assert_eq!(server.logged("other")?["method"], "other");
    assert_eq!(server.logged("/mcp")?["actor"], "token:ci");
    assert_eq!(server.logged("/join")?["status"], 200);
    let log = fs::read_to_string(server.node.home().join("access.log"))?;
    assert_has(&log, "/api/stop");
    assert!(!log.contains("private") && !log.contains(&secret), "{log}");
    Ok(())
}

#[test]
fn a_full_log_replaces_the_one_before_it() -> Result<()> {
    let world = World::new()?;
    let server = Server::start(&world, &[])?;
    let [log, old] = ["access.log", "access.log.old"].map(|name| server.node.home().join(name));
    fs::write(&old, "the one before")?;
    fs::File::create(&log)?.set_len(9 << 20)?;
    server.send("GET /health", "", "")?;
    server.logged("/health")?;
    assert!(fs::metadata(log)?.len() < 1_000 && fs::metadata(old)?.len() >= 9 << 20);
    Ok(())
}
