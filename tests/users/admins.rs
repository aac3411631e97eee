//! An admin acts for the owner, and is not given the machine.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering::SeqCst},
};

use anyhow::Result;
use serde_json::{Value, json};
use testnet::{Model, Node, Ran, Reply};

use super::{PASSWORD, Person, bundles::add, each, jwt, login, task_path, unlimited};
use crate::{
    http::call,
    sites::server::Server,
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has},
};

#[test]
fn an_admin_builds_from_listed_sources_and_names_no_other_path() -> Result<()> {
    let world = World::new()?;
    let (team, wiki, unlisted) = (unlimited(&world, "team")?, Server::start()?, Server::start()?);
    world.write("handbook/backups.md", BACKUPS)?;
    world.write("private/pay.md", "The payroll runs on Tuesdays.")?;
    wiki.page("/", "Water the fern on Fridays.", &[]);
    team.ok(&["source", "add", "handbook"])?;
    team.ok(&["source", "add", &wiki.url("/")])?;
    let root = Person::new(&team, "root", "admin")?;

    let sources = root.get("/api/sources")?;
    for (name, source) in [("handbook", &sources[0]), ("wiki", &sources[1])] {
        root.ok("POST /api/bundles/build", json!({"name": name, "sources": [source]}))?;
    }
    root.ok("POST /api/bundles/publish", json!({"ref": "handbook"}))?;
    // From another machine, the command line uploads the folder.
    let (laptop, url) = (world.node("laptop")?, team.status()?.api);
    let mut upload = laptop.command(&["--node", &url, "build", "handbook", "--name", "sent"]);
    Ran::from(upload.env("BUNDLEFABRIC_TOKEN", &root.jwt))?.exited(0)?;

    let (listed, private) = (world.path("handbook"), world.path("private"));
    let build =
        |source: Value| ("POST /api/bundles/build", json!({"name": "x", "sources": [source]}));
    for (route, body) in [
        build(json!(private)),
        build(json!(listed.join("../private"))),
        build(json!(team.home())),
        build(json!(unlisted.url("/"))),
        ("POST /api/bundles/add", json!({"path": private})),
        ("POST /api/resolve", json!({"intent": "payroll", "from": [private]})),
        ("POST /api/tasks", json!({"title": "tidy up", "dir": listed, "write": true})),
        ("POST /api/tasks", json!({"title": "tidy up", "project": listed})),
    ] {
        let (status, reply) = root.call(route, body.clone())?;
        assert_eq!(status, 403, "{body}: {reply}");
    }
    assert!(unlisted.requests().is_empty());
    root.ok("POST /api/bundles/revoke", json!({"ref": "handbook", "reason": "outdated"}))?;
    Ok(())
}

/// A node whose bundle `job` is open to users, and a task of it that the gate holds.
fn with_risky_job(world: &World) -> Result<(Node, Value)> {
    let team = unlimited(world, "team")?;
    world.workflow(&["echo ZWNobyBkb25l | base64 -d | sh"])?;
    team.ok(&["add", "job"])?;
    team.ok(&["user", "open", "job"])?;
    Ok((team, json!({"title": "do it", "bundle": "job", "workflow": "run"})))
}

#[test]
fn an_admin_approves_a_user_s_hold_unless_its_bundle_was_closed_since() -> Result<()> {
    let world = World::new()?;
    let (team, job) = with_risky_job(&world)?;
    let (ana, root) = (Person::new(&team, "ana", "user")?, Person::new(&team, "root", "admin")?);
    let (first, second) = (ana.ask(job.clone())?, ana.ask(job)?);
    assert_eq!([&first["outcome"], &first["gate"]["held"]], [&json!("held"), &Value::Null]);
    let approve = |task: &Value| {
        root.ok("POST /api/enforcement/approve", json!({"taskId": task["id"], "reason": "read it"}))
    };
    approve(&first)?;
    let done = ana.get(&task_path(&first))?;
    assert_eq!([&done["outcome"], &done["gate"]["approvedBy"]], ["answered", "user:root"]);

    root.ok("POST /api/bundles/open", json!({"ref": "job", "to": "owner"}))?;
    assert_has(&approve(&second)?["error"].to_string(), "no longer open");
    assert!(each(&root.get("/api/audit")?, "actor").contains(&"user:ana"));
    Ok(())
}

#[test]
fn a_task_goes_on_only_with_the_role_that_its_user_has_now() -> Result<()> {
    let world = World::new()?;
    let (team, job) = with_risky_job(&world)?;
    let ana = Person::new(&team, "ana", "user")?;
    let (first, second) = (ana.ask(job.clone())?, ana.ask(job)?);
    let approved = |task: &Value| {
        let review = json!({"taskId": task["id"], "reason": "read it"});
        anyhow::Ok(call(&team, "POST /api/enforcement/approve", &review)?.1["data"].take())
    };
    team.ok(&["user", "open", "job", "--public"])?;
    team.ok(&["user", "role", "ana", "demo"])?;
    let ana = Person { node: &team, jwt: jwt(login(&team, "ana", PASSWORD)?)? };
    let retry = format!("POST {}/retry?wait=true", task_path(&first));
    for task in [approved(&first)?, ana.ok(&retry, Value::Null)?] {
        assert_has(&task["error"].to_string(), "a demo user has none");
    }
    team.ok(&["user", "remove", "ana"])?;
    assert_has(&approved(&second)?["error"].to_string(), "was removed");
    Ok(())
}

#[test]
fn the_audit_log_names_an_admin_who_retries_and_has_no_call_that_changed_nothing() -> Result<()> {
    let world = World::new()?;
    let (team, job) = with_risky_job(&world)?;
    let (ana, root) = (Person::new(&team, "ana", "user")?, Person::new(&team, "root", "admin")?);
    let path = task_path(&ana.ask(job)?);
    let before = root.get("/api/audit")?;
    assert_eq!(ana.status_of(&format!("POST {path}/retry"), json!({"bundle": "other"}))?, 409);
    ana.ok(&format!("POST {path}/retry"), Value::Null)?;
    ana.ok("POST /api/memory/forget", json!({"all": true}))?;
    assert_eq!(root.get("/api/audit")?, before);

    ana.ok(&format!("POST {path}/cancel"), Value::Null)?;
    ana.get(&task_path(&root.ok(&format!("POST {path}/retry"), Value::Null)?))?;
    let entry = &root.get("/api/audit?event=task.created")?[0];
    assert_eq!([&entry["actor"], &entry["detail"]], ["user:root", "for user:ana"]);
    Ok(())
}

#[test]
fn only_an_admin_reads_why_a_model_failed_a_user() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    add(&world, &team, "runbook", "{execute: users}", BACKUPS)?;
    let status = Arc::new(AtomicU16::new(400));
    let now = status.clone();
    Model::start(move |_| {
        Reply::status(now.load(SeqCst)).saying("account acme-7").retry_after(600)
    })?
    .serve(&team)?;
    let (ana, root) = (Person::new(&team, "ana", "user")?, Person::new(&team, "root", "admin")?);
    let failed = task_path(&ana.ask(json!({"title": HOW_TO_RESTORE}))?);
    let resolved = ana.ok("POST /api/resolve", json!({"intent": HOW_TO_RESTORE}))?;

    status.store(503, SeqCst);
    let waiting = task_path(&ana.ok("POST /api/tasks", json!({"title": HOW_TO_RESTORE}))?);
    let progress = format!("{waiting}/progress");
    root.get(&progress)?;
    for path in [failed, waiting, progress] {
        assert_has(&root.get(&path)?.to_string(), "acme-7");
        let told = ana.get(&path)?.to_string();
        assert!(told.contains("an admin can see") && !told.contains("acme-7"), "{told}");
    }
    assert_has(&resolved["notes"].to_string(), "an admin can see");

    status.store(400, SeqCst);
    team.ok(&["config", "set", "gate.ask_model", "true"])?;
    let check = json!({"answer": "It is kept.", "evidence": ["It is kept."]});
    let told = ana.ok("POST /api/gate/check", check)?.to_string();
    assert!(told.contains("did not check") && !told.contains("acme-7"), "{told}");
    Ok(())
}
