//! What a user sees: their own tasks, and the bundles that are open to them.

use anyhow::Result;
use api::bundles::State;
use serde_json::{Value, json};
use testnet::Node;

use super::{Person, each, task_path, unlimited};
use crate::{
    http::token,
    mcp::{LOCAL, Mcp},
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, refusal},
};

const LEAVE: &str = "# Holidays\n\nBook vacation days with your manager two weeks ahead.\n";
const PAY: &str = "# Salaries\n\nThe payroll runs on Tuesdays, from the zanzibar account.\n";
const WHEN_PAID: &str = "when does the payroll run";

/// Adds a bundle with one document, whose manifest has these `permissions`.
pub(super) fn add(
    world: &World,
    node: &Node,
    id: &str,
    permissions: &str,
    text: &str,
) -> Result<()> {
    world.write(
        &format!("{id}/manifest.yaml"),
        &format!("id: {id}\npermissions: {permissions}\n"),
    )?;
    world.write(&format!("{id}/rag/notes.md"), text)?;
    node.ok(&["add", id])?;
    Ok(())
}

/// `runbook` is open to all, `leave` to users, and `wages` to nobody.
fn team(world: &World) -> Result<Node> {
    let team = unlimited(world, "team")?;
    add(world, &team, "runbook", "{execute: public}", BACKUPS)?;
    add(world, &team, "leave", "{execute: users}", LEAVE)?;
    add(world, &team, "wages", "{read: public}", PAY)?;
    Ok(team)
}

#[test]
fn a_manifest_opens_a_bundle_and_an_admin_has_the_last_word() -> Result<()> {
    let world = World::new()?;
    let team = team(&world)?;
    let (ana, guest) = (Person::new(&team, "ana", "user")?, Person::new(&team, "guest", "demo")?);
    let seen = |who: &Person| anyhow::Ok(each(&who.get("/api/bundles")?, "id").join(" "));
    assert_eq!([seen(&ana)?, seen(&guest)?], ["leave runbook", "runbook"]);

    team.ok(&["user", "close", "runbook"])?;
    team.ok(&["user", "open", "wages"])?;
    assert_eq!([seen(&ana)?, seen(&guest)?], ["leave wages", ""]);
    assert_eq!(guest.get("/api/search?q=snapshot")?, json!([]));
    assert_has(&ana.ask(json!({"title": WHEN_PAID}))?["answer"].to_string(), "Tuesdays");

    team.ok(&["user", "open", "runbook", "--reset"])?;
    team.ok(&["remove", "wages"])?;
    team.ok(&["add", "wages"])?;
    assert_eq!([seen(&ana)?, seen(&guest)?], ["leave runbook", "runbook"]);

    add(&world, &team, "leave", "{execute: owner}", LEAVE)?;
    assert_eq!(seen(&ana)?, "runbook");
    team.ok(&["publish", "runbook"])?;
    assert_eq!(seen(&guest)?, "runbook");
    team.ok(&["revoke", "runbook", "--reason", "outdated"])?;
    assert_eq!([seen(&ana)?, seen(&guest)?], ["", ""]);
    Ok(())
}

#[test]
fn a_closed_bundle_is_like_one_that_does_not_exist() -> Result<()> {
    let world = World::new()?;
    let team = team(&world)?;
    let ana = Person::new(&team, "ana", "user")?;
    let digest = team.json::<Value>(&["show", "wages"])?["digest"].to_string().replace('"', "");
    let unknown = ana.call("GET /api/bundles/show?ref=REF", Value::Null)?;
    assert_eq!(unknown.0, 404);
    for reference in ["wages", "me/wages", &digest] {
        let expected =
            (404, serde_json::from_str(&unknown.1.to_string().replace("REF", reference))?);
        for path in [
            "bundles/show?ref=",
            "bundles/file?path=notes.md&ref=",
            "bundles/diff?ref=",
            "bundles/diff?ref=runbook&to=",
            "search?q=payroll&bundle=",
            "memory?bundle=",
        ] {
            assert_eq!(ana.call(&format!("GET /api/{path}{reference}"), Value::Null)?, expected);
        }
        let task = json!({"title": WHEN_PAID, "bundle": reference});
        assert_eq!(ana.call("POST /api/tasks", task)?, expected);
    }

    let mut mcp = Mcp::http(&team, "/mcp", &ana.jwt, LOCAL)?;
    assert_has(&mcp.ok("search", json!({"query": "snapshot"}))?, "pgrestore");
    assert_has(&mcp.refusal("read", json!({"bundle": "wages"}))?, "no bundle that is open to you");
    let all_three = "restore the newest snapshot, and book vacation days, and run the payroll";
    let fused = ana.ask(json!({"title": all_three}))?;
    assert_eq!(fused["resolution"]["decision"], "fuse", "{fused}");
    assert_eq!(fused["outcome"], "answered", "{fused}");
    for said in [
        fused.to_string(),
        ana.get("/api/search?q=payroll")?.to_string(),
        ana.ok("POST /api/resolve", json!({"intent": WHEN_PAID}))?.to_string(),
        ana.ask(json!({"title": WHEN_PAID}))?.to_string(),
        mcp.ok("search", json!({"query": "payroll"}))?,
        mcp.ok("ask", json!({"intent": WHEN_PAID}))?,
        mcp.request("resources/list", json!({}))?.to_string(),
        mcp.request("prompts/list", json!({}))?.to_string(),
    ] {
        assert!(!said.contains("wages") && !said.contains("zanzibar"), "{said}");
    }
    let status = ana.get("/api/status")?;
    assert_eq!([&status["name"], &status["home"]], ["team", ""]);
    Ok(())
}

#[test]
fn a_user_s_intent_builds_and_fetches_nothing_even_when_an_admin_retries_it() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    add(&world, &studio, "runbook", "{execute: public}", BACKUPS)?;
    studio.ok(&["publish", "runbook"])?;
    laptop.wait_for_bundle("runbook", State::Announced)?;
    world.write("private/pay.md", PAY)?;
    laptop.ok(&["source", "add", "private"])?;

    let (ana, root) =
        (Person::new(&laptop, "ana", "user")?, Person::new(&laptop, "root", "admin")?);
    for intent in [HOW_TO_RESTORE, WHEN_PAID] {
        let task = ana.ask(json!({"title": intent}))?;
        let again = root.ok(&format!("POST {}/retry?wait=true", task_path(&task)), Value::Null)?;
        for task in [task, again] {
            assert_eq!(task["outcome"], "uncovered");
            assert_eq!(task["resolution"]["candidates"], json!([]));
        }
    }
    for more in [json!({"yes": true}), json!({"from": [world.path("private")]})] {
        let mut task = more;
        task["title"] = WHEN_PAID.into();
        assert_eq!(ana.status_of("POST /api/tasks", task)?, 403);
    }

    assert_has(&refusal(&laptop, &["user", "open", "runbook"])?, "not installed");
    root.ok("POST /api/bundles/fetch", json!({"refs": ["runbook"], "yes": true}))?;
    assert_eq!(ana.ask(json!({"title": HOW_TO_RESTORE}))?["outcome"], "answered");
    Ok(())
}

#[test]
fn a_user_sees_only_their_own_tasks_and_gives_none_to_an_agent() -> Result<()> {
    let world = World::new()?;
    let team = team(&world)?;
    let (ana, bob) = (Person::new(&team, "ana", "user")?, Person::new(&team, "bob", "demo")?);
    let task = ana.ask(json!({"title": HOW_TO_RESTORE, "conversation": "c"}))?;
    let (path, own) = (task_path(&task), bob.ask(json!({"title": "hi", "conversation": "c"}))?);
    assert_eq!(each(&bob.get("/api/tasks?conversation=c")?, "id"), [&own["id"]]);

    // A token of the same name is somebody else.
    let namesake = Person { node: &team, jwt: token(&team, "agent", "ana")? };
    for other in [&bob, &namesake] {
        for route in ["GET PATH", "GET PATH/progress", "POST PATH/cancel", "POST PATH/retry"] {
            assert_eq!(
                other.status_of(&route.replace("PATH", &path), Value::Null)?,
                403,
                "{route}"
            );
        }
    }
    for user in [&ana, &bob] {
        let for_agent = json!({"title": "deploy", "assignee": "ana"});
        assert_eq!(user.status_of("POST /api/tasks", for_agent)?, 403);
    }
    assert_eq!(bob.get("/api/auth/me")?["tasks_left"], 9);
    Ok(())
}

#[test]
fn a_friend_s_bundle_opens_itself_to_users_only_with_consent_in_person() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    add(&world, &studio, "leave", "{execute: users}", LEAVE)?;
    studio.ok(&["publish", "leave"])?;
    laptop.wait_for_bundle("leave", State::Announced)?;
    let offer = laptop.run(&["fetch", "leave"])?.exited(3)?;
    assert_has(&(offer.stdout + &offer.stderr), "opens to");
    laptop.ok(&["fetch", "leave", "--yes", "--follow"])?;
    laptop.ok(&["rate", "leave", "2"])?;
    let shown = Person::new(&laptop, "ana", "user")?.get("/api/bundles/show?ref=leave")?;
    assert_eq!(
        [&shown["trust"], &shown["rating"]],
        [&json!("this node's friend studio"), &Value::Null]
    );

    world.write(
        "leave/manifest.yaml",
        "id: leave\nversion: 2.0.0\npermissions: {execute: public}",
    )?;
    studio.ok(&["publish", "./leave"])?;
    laptop.wait_for_bundle("leave", State::Announced)?;
    assert_has(&laptop.status()?.warnings.concat(), "open to more of this node's users");
    assert_eq!(Person::new(&laptop, "guest", "demo")?.get("/api/bundles")?, json!([]));
    Ok(())
}
