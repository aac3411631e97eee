//! Every call that changes anything leaves an audit entry.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use api::{audit::AuditEntry, bundles::State};
use serde_json::{Value, json};
use testnet::{Node, Ran};

use crate::{
    http::{call, call_as, owner},
    world::{BACKUPS, World},
};

/// They are no `GET` only because they have a body, or because they take long.
const CHANGE_NOTHING: [&str; 9] = [
    "audit/verify",
    "bundles/test",
    "bundles/verify",
    "doctor/model",
    "gate/check",
    "installs/check",
    "releases/expected",
    "releases/statements",
    "resolve",
];

/// They need a model, a chat or a queue, or take no JSON, so the tests of their own subjects look for their entries.
const ELSEWHERE: &[&str] = &[
    "channels/pair",
    "channels/unpair",
    "ingest/{source}",
    "memory/forget",
    "memory/keep",
    "workers/invite",
    "workers/join",
    "workers/leave",
    "workers/remove",
];

struct Audited<'a> {
    world: &'a World,
    node: &'a Node,
    tried: BTreeSet<String>,
}

impl Audited<'_> {
    /// Does `work`, which calls `route` and must leave an entry of `event`.
    fn by<T>(&mut self, route: &str, event: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let newest = || self.node.json::<Vec<AuditEntry>>(&["audit", "list", "--event", event]);
        let (before, done) = (newest()?, work()?);
        assert!(newest()?.len() > before.len(), "{route} left no {event}");
        self.tried.insert(route.into());
        Ok(done)
    }

    fn run(&mut self, route: &str, event: &str, line: &str) -> Result<()> {
        let (world, node, args) = (self.world, self.node, Vec::from_iter(line.split(' ')));
        self.by(route, event, || Ok(world.run_in(".", node, &args)?.exited(0).map(drop)?))
    }

    /// The `id` of `body` fills the route. It gives the reply's `data`.
    fn post(&mut self, token: &str, route: &str, event: &str, body: Value) -> Result<Value> {
        let method = if route == "tasks/{id}" { "PUT" } else { "POST" };
        let (node, id) = (self.node, body["id"].as_str().unwrap_or_default());
        self.by(route, event, || {
            let line = format!("{method} /api/{}", route.replace("{id}", id));
            let (status, data) = call_as(token, node, &line, &body)?;
            assert!(status < 300, "{line}: {data}");
            Ok(data)
        })
    }
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().context("a reply lacks a field")
}

#[test]
fn every_call_that_changes_anything_is_audited() -> Result<()> {
    let world = World::new()?;
    let (studio, node) = world.friends()?;
    let document = call(&node, "GET /api/openapi.json", &Value::Null)?.1;
    let mut log = Audited { world: &world, node: &node, tried: BTreeSet::new() };
    bundles(&mut log, &studio)?;
    settings_and_friends(&mut log, &studio)?;
    tasks(&mut log)?;
    users(&mut log)?;
    log.run("stop", "node.stopped", "stop")?;
    log.run("key/retire", "key.retired", "key retire --yes")?;
    node.ok(&["audit", "verify"])?;

    let paths = document["paths"].as_object().context("the document has paths")?;
    let changing =
        paths.iter().filter(|(_, it)| ["post", "put", "delete"].iter().any(|m| !it[m].is_null()));
    let mut routes = Vec::from_iter(changing.filter_map(|(path, _)| path.strip_prefix("/api/")));
    routes.retain(|it| {
        !log.tried.contains(*it) && !CHANGE_NOTHING.contains(it) && !ELSEWHERE.contains(it)
    });
    assert_eq!(routes, [""; 0], "say here which entry each of these routes leaves");
    Ok(())
}

fn bundles(log: &mut Audited, studio: &Node) -> Result<()> {
    let (world, node) = (log.world, log.node);
    world.write("docs/backups.md", BACKUPS)?;
    log.run("bundles/build", "bundle.drafted", "build docs --name docs")?;
    world.write("docs/more.md", "Mail goes out at noon.")?;
    ["runbook", "theirs"].iter().try_for_each(|id| world.bundle(id, "1.0.0", BACKUPS))?;
    studio.ok(&["publish", "theirs"])?;
    node.wait_for_bundle("theirs", State::Announced)?;
    for (route, event, line) in [
        ("bundles/refresh", "bundle.drafted", "refresh me/docs"),
        ("bundles/add", "bundle.drafted", "add runbook"),
        ("bundles/fuse", "bundle.drafted", "fuse me/docs me/runbook --name both"),
        ("bundles/publish", "bundle.published", "publish me/runbook"),
        ("bundles/rate", "bundle.rated", "rate me/runbook 4"),
        ("bundles/export", "bundle.exported", "export me/runbook -o out.bundle"),
        ("bundles/fetch", "bundle.consented", "fetch studio/theirs --yes --follow"),
        ("bundles/unfollow", "bundle.unfollowed", "unfollow studio/theirs"),
        ("installs", "skill.installed", "install me/docs --agent claude-code"),
        ("installs", "mcp.installed", "install --mcp --agent claude-code"),
        ("installs/remove", "mcp.uninstalled", "uninstall --mcp"),
        ("installs/remove", "skill.uninstalled", "uninstall docs"),
        ("gate/hook/install", "hook.installed", "gate hook --install --agent claude-code"),
        ("gate/hook/uninstall", "hook.uninstalled", "gate hook --uninstall"),
        ("bundles/revoke", "bundle.revoked", "revoke me/runbook --reason wrong"),
        ("bundles/remove", "bundle.removed", "remove both"),
        ("embedder/fill", "search.embedded", "embed"),
        ("bundles/gc", "bundle.collected", "gc"),
    ] {
        log.run(route, event, line)?;
    }
    let (url, token) = (node.status()?.api, owner(node)?);
    for (route, event) in [("uploads", "upload.received"), ("uploads/discard", "upload.discarded")]
    {
        let mut add = node.command(&["--node", &url, "add", "theirs"]);
        log.by(route, event, || Ok(Ran::from(add.env("BUNDLEFABRIC_TOKEN", &token))?.exited(0)?))?;
    }
    Ok(())
}

fn settings_and_friends(log: &mut Audited, studio: &Node) -> Result<()> {
    let (node, owner) = (log.node, &owner(log.node)?);
    log.post(owner, "secrets", "secret.set", json!({"name": "brave", "value": "a-made-up-value"}))?;
    for (route, event, line) in [
        ("secrets/remove", "secret.removed", "secret remove brave"),
        ("config", "config.set", "config set gate.stop_at 70"),
        ("config/unset", "config.unset", "config unset gate.stop_at"),
        ("sources/add", "source.added", "source add docs"),
        ("sources/remove", "source.removed", "source remove docs"),
        ("friends/invite", "trust.invited", "trust invite"),
        ("circles/add", "trust.changed", "trust circle add clients studio"),
        ("circles/remove", "trust.changed", "trust circle remove clients studio"),
        ("friends/mirror", "trust.changed", "trust mirror studio"),
        ("friends/rename", "trust.changed", "trust rename studio atelier"),
        ("friends/remove", "trust.removed", "trust remove atelier"),
        ("friends/add", "trust.edited", "trust add coop 127.0.0.1:1"),
        ("friends/confirm", "trust.added", &format!("trust confirm coop {}", studio.status()?.id)),
        ("friends/block", "trust.changed", "trust block coop"),
    ] {
        log.run(route, event, line)?;
    }
    let (file, model) = (
        node.home().join("config.yaml"),
        "provider: openai, model: m, base_url: 'http://127.0.0.1:1'",
    );
    let config = std::fs::read_to_string(&file)?;
    std::fs::write(&file, format!("{config}models: [{{{model}, api_keys: [a-made-up-value]}}]\n"))?;
    log.run("secrets/import", "secret", "secret import")?;
    Ok(std::fs::write(file, config)?)
}

fn tasks(log: &mut Audited) -> Result<()> {
    let owner = &owner(log.node)?;
    let token =
        log.post(owner, "tokens", "token.created", json!({"name": "coder", "scope": "agent"}))?;
    let (coder, task) = (text(&token["token"])?, json!({"title": "price it", "assignee": "coder"}));
    let boast = "The plan costs $40 per month. It is illegal to cancel it. All tests pass.";
    for (route, event) in
        [("enforcement/approve", "gate.approved"), ("enforcement/reject", "gate.rejected")]
    {
        let id = log.post(owner, "tasks", "task.created", task.clone())?["id"].take();
        log.post(owner, "tasks/{id}", "task.updated", json!({"id": id, "priority": "high"}))?;
        log.post(coder, "agents/claim", "task.claimed", json!({}))?;
        log.post(owner, "tasks/{id}/retry", "task.retried", json!({"id": id}))?;
        log.post(coder, "tasks/{id}/result", "task.result", json!({"id": id, "answer": boast}))?;
        log.post(owner, route, event, json!({"taskId": id, "reason": "read it"}))?;
    }
    let id = log.post(owner, "tasks", "task.created", task)?["id"].take();
    log.post(owner, "tasks/{id}/cancel", "task.cancelled", json!({"id": id}))?;
    log.post(owner, "gate/hook/holds", "hook.held", json!({"action": "rm -r x", "findings": []}))?;
    log.run("tokens/revoke", "token.revoked", "token revoke coder")
}

fn users(log: &mut Audited) -> Result<()> {
    let (owner, password) = (&owner(log.node)?, "correct horse battery");
    let ada = json!({"name": "ada", "password": password});
    log.post(owner, "users", "user.added", ada.clone())?;
    log.post(owner, "users/password", "user.password_changed", ada.clone())?;
    log.post(owner, "users/role", "user.role_changed", json!({"name": "ada", "role": "admin"}))?;
    let session = log.post("", "auth/login", "session.begun", ada)?;
    let change = json!({"current": password, "password": "another horse battery"});
    let session =
        log.post(text(&session["token"])?, "auth/password", "user.password_changed", change)?;
    log.post(text(&session["token"])?, "auth/logout", "session.ended", json!({}))?;
    log.post(owner, "users/remove", "user.removed", json!({"name": "ada"}))?;
    log.post(owner, "bundles/open", "bundle.opened", json!({"ref": "me/docs", "to": "users"}))?;
    let ticket = log.post(owner, "auth/ticket", "ticket.created", json!({}))?;
    log.post("", "auth/enter", "session.begun", json!({"code": ticket["code"]}))?;
    let invite = log.post(owner, "demo/invites", "demo.invited", json!({}))?;
    let guest = json!({"code": invite["code"], "name": "guest", "password": password});
    log.post("", "demo/redeem", "demo.redeemed", guest)?;
    log.post(owner, "demo/invites/revoke", "demo.revoked", json!({"id": invite["id"]})).map(drop)
}
