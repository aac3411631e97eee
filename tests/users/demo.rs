//! Demo invites, and the limits of their users.

use std::{sync::Barrier, thread};

use anyhow::Result;
use api::demo::{DemoInvite, DemoStats};
use serde_json::{Value, json};
use testnet::{Model, Node, Reply};

use super::{PASSWORD, Person, bundles::add, jwt, task_path, unlimited};
use crate::{
    http::{call, call_as, send_to},
    mcp::{LOCAL, Mcp},
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has},
};

fn invite(node: &Node, flags: &[&str]) -> Result<DemoInvite> {
    Ok(node.json(&[&["demo", "invite"][..], flags].concat())?)
}

fn redemption(invite: &DemoInvite, name: &str) -> Value {
    json!({"code": invite.code, "username": name, "password": PASSWORD})
}

fn redeem(node: &Node, invite: &DemoInvite, name: &str) -> Result<(u16, Value)> {
    call_as("", node, "POST /api/demo/redeem", &redemption(invite, name))
}

/// The statuses of requests that are all sent at once.
fn at_once(node: &Node, route: &str, jwt: &str, bodies: &[Value]) -> Result<Vec<u16>> {
    let (api, start) = (node.status()?.api, Barrier::new(bodies.len()));
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {jwt}\r\n");
    let send = |body: &Value| {
        start.wait();
        anyhow::Ok(send_to(&api, route, &headers, &body.to_string())?.0)
    };
    let mut statuses = thread::scope(|scope| {
        let sent = Vec::from_iter(bodies.iter().map(|body| scope.spawn(move || send(body))));
        sent.into_iter().map(|it| it.join().expect("it returns")).collect::<Result<Vec<_>>>()
    })?;
    statuses.sort_unstable();
    Ok(statuses)
}

#[test]
fn fifty_redemptions_at_once_of_a_five_use_invite_make_five_users() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let invite = invite(&team, &["--uses", "5", "--tasks", "3"])?;
    let bodies = Vec::from_iter((0..50).map(|n| redemption(&invite, &format!("guest{n}"))));
    let statuses = at_once(&team, "POST /api/demo/redeem", "", &bodies)?;
    assert_eq!(statuses, [vec![201; 5], vec![409; 45]].concat());
    assert_eq!(team.json::<Vec<Value>>(&["user", "list"])?.len(), 5);
    assert_eq!(
        team.json::<DemoStats>(&["demo", "stats"])?,
        DemoStats {
            invites: 1,
            open_invites: 0,
            redemptions: 5,
            users: 5,
            tasks_created: 0,
            tasks_left: 15
        }
    );
    Ok(())
}

#[test]
fn an_invite_ends_when_it_expires_or_is_revoked_and_a_refusal_spends_none_of_it() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let invite = invite(&team, &["--uses", "3"])?;
    assert_eq!(invite.fault(invite.expires_at), Some("expired"));
    let past = json!({"expires_at": "2020-01-01T00:00:00Z"});
    assert_eq!(call(&team, "POST /api/demo/invites", &past)?.0, 400);

    let ana = Person { node: &team, jwt: jwt(redeem(&team, &invite, "ana")?)? };
    let forged = DemoInvite { code: Some(invite.id.clone()), ..invite.clone() };
    assert_eq!(redeem(&team, &forged, "bob")?.0, 404);
    assert_eq!([redeem(&team, &invite, "ana")?.0, redeem(&team, &invite, "a b")?.0], [409, 400]);
    let listed = team.json::<Vec<DemoInvite>>(&["demo", "list"])?.remove(0);
    assert_eq!((listed.redemptions, listed.code), (1, None));

    let bob = Person { node: &team, jwt: jwt(redeem(&team, &invite, "bob")?)? };
    assert_eq!(bob.status_of("GET /api/demo/users/ana", Value::Null)?, 404);
    team.ok(&["demo", "revoke", &invite.id])?;
    assert_has(&redeem(&team, &invite, "cleo")?.1.to_string(), "revoked");
    assert!(ana.is_signed_in()?);
    team.ok(&["demo", "revoke", &invite.id, "--remove-users"])?;
    assert!(!ana.is_signed_in()? && !bob.is_signed_in()?);
    Ok(())
}

#[test]
fn the_task_limit_counts_retries_conversations_mcp_and_tasks_made_at_once() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    add(&world, &team, "runbook", "{execute: public}", BACKUPS)?;
    let invite = invite(&team, &["--tasks", "5"])?;
    let ana = Person { node: &team, jwt: jwt(redeem(&team, &invite, "ana")?)? };
    let mut mcp = Mcp::http(&team, "/mcp", &ana.jwt, LOCAL)?;
    let (chat, intent) =
        (json!({"title": HOW_TO_RESTORE, "conversation": "c"}), json!({"intent": HOW_TO_RESTORE}));

    let retry = format!("POST {}/retry?wait=true", task_path(&ana.ask(chat.clone())?));
    ana.ok(&retry, Value::Null)?;
    assert_has(&mcp.ok("ask", intent.clone())?, "pgrestore");
    assert_eq!(ana.get("/api/auth/me")?["tasks_left"], 2);
    let statuses = at_once(&team, "POST /api/tasks", &ana.jwt, &vec![chat; 10])?;
    assert_eq!(statuses, [vec![201; 2], vec![403; 8]].concat());

    assert_eq!(ana.status_of(&retry, Value::Null)?, 403);
    assert_has(&mcp.refusal("ask", intent)?, "no tasks left");
    assert_eq!(ana.get("/api/demo/users/ana")?["tasks_created"], 5);
    Ok(())
}

#[test]
fn a_demo_user_gets_no_tool_from_a_workflow_or_a_model() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    world.workflow(&["echo ran-$((6 * 7))"])?;
    let tools = "tools: [{id: exec}, {id: read_file}, {id: sessions_spawn}, {id: web_fetch}]";
    world.write("job/tools/tools.yaml", tools)?;
    team.ok(&["add", "job"])?;
    team.ok(&["user", "open", "job", "--public"])?;
    let (ana, guest) = (Person::new(&team, "ana", "user")?, Person::new(&team, "guest", "demo")?);

    let workflow = json!({"title": "do it", "bundle": "job", "workflow": "run"});
    assert_has(&ana.ask(workflow.clone())?["answer"].to_string(), "ran-42");
    assert_has(&guest.ask(workflow)?["error"].to_string(), "a demo user has none");

    let model = Model::start(|asked| match asked.results().len() {
        0 => Reply::call("exec", json!({"command": "echo ran-$((6 * 7))"})),
        _ => Reply::text("Done."),
    })?;
    model.serve(&team)?;
    guest.ok("POST /api/resolve", json!({"intent": "tidy up"}))?;
    assert!(model.asked().is_empty());
    let last_turn_of = |who: &Person| {
        who.ask(json!({"title": "tidy up", "bundle": "job"}))?;
        anyhow::Ok(model.asked().pop().unwrap_or_default())
    };
    let (with, without) = (last_turn_of(&ana)?, last_turn_of(&guest)?);
    assert_has(with.results()[0], "ran-42");
    assert_has(&with.system, "knowledge_modules");
    assert_has(without.results()[0], "you have no tool `exec`");
    assert_eq!(without.tools, ["search_knowledge"]);
    assert!(!without.system.contains("knowledge_modules"));
    Ok(())
}
