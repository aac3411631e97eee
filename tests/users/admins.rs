//! An admin acts for the owner, and is not given the machine.

use anyhow::Result;
use serde_json::{Value, json};
use testnet::{Node, Ran};

use super::{PASSWORD, Person, each, jwt, login, task_path, unlimited};
use crate::{
    http::call,
    sites::server::Server,
    world::{BACKUPS, World, assert_has},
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
