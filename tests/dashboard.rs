//! The dashboard over plain HTTP: its cookie, its proof and its headers. `sdk/` has it in a browser.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};

use anyhow::{Context, Result};
use api::tasks::{CreateTask, WatchTask};
use serde_json::{Value, json};
use testnet::Node;

use crate::{
    agent::workers::enrolment,
    http::{call, call_as, token},
    world::{BACKUPS, HOW_TO_RESTORE, RUN_JOB, World, assert_has},
};

const PAGES: [&str; 4] = ["/", "/bundles", "/tasks", "/account"];
const ADMIN_PAGES: [&str; 7] =
    ["/review", "/friends", "/agents", "/channels", "/audit", "/users", "/bundles/build"];
const FROM_A_SCRIPT: &str = "X-CSRF-Token: none\r\n";

struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        let mut lines = self.head.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }
}

fn send(node: &Node, route: &str, headers: &str, form: &str) -> Result<Reply> {
    let mut stream = TcpStream::connect(node.status()?.api.trim_start_matches("http://"))?;
    let length = form.len();
    write!(
        stream,
        "{route} HTTP/1.0\r\nHost: localhost\r\n{headers}Content-Length: {length}\r\n\r\n{form}"
    )?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").context("a reply has a head")?;
    Ok(Reply { status: head[9..12].parse()?, head: head.into(), body: body.into() })
}

/// The header lines of a browser that is signed in.
struct Session {
    cookie: String,
    proof: String,
}

impl Session {
    fn of(reply: &Reply) -> Result<Self> {
        let (cookie, _) = reply.header("set-cookie").split_once(';').context(reply.body.clone())?;
        let next: Value = serde_json::from_str(&reply.body)?;
        let proof = format!("X-CSRF-Token: {}\r\n", next["proof"].as_str().context("a proof")?);
        Ok(Self { cookie: format!("Cookie: other=é; {cookie}\r\n"), proof })
    }

    fn owner(node: &Node) -> Result<Self> {
        Self::of(&send(node, "POST /enter", FROM_A_SCRIPT, &ticket(node)?)?)
    }

    fn get(&self, node: &Node, path: &str) -> Result<Reply> {
        send(node, &format!("GET {path}"), &self.cookie, "")
    }

    fn post(&self, node: &Node, path: &str, form: &str) -> Result<Reply> {
        send(node, &format!("POST {path}"), &[&*self.cookie, &self.proof].concat(), form)
    }
}

/// The form that the address from `ui` sends.
fn ticket(node: &Node) -> Result<String> {
    let address = node.ok(&["ui", "--no-browser"])?.stdout;
    Ok(format!("code={}", address.trim().split_once("/enter#").context("it has a code")?.1))
}

#[test]
fn ui_starts_the_daemon_and_its_code_gives_one_guarded_cookie() -> Result<()> {
    let world = World::new()?;
    let node = world.node("laptop")?;
    let code = ticket(&node)?;
    assert!(!code.contains(std::fs::read_to_string(node.home().join("token"))?.trim()));

    let entered = send(&node, "POST /enter", FROM_A_SCRIPT, &code)?;
    assert!(entered.header("set-cookie").ends_with("; HttpOnly; SameSite=Lax"), "{}", entered.head);
    assert_eq!(send(&node, "POST /enter", FROM_A_SCRIPT, &code)?.status, 401);

    let behind_https = format!("{FROM_A_SCRIPT}Origin: https://localhost\r\n");
    let entered = send(&node, "POST /enter", &behind_https, &ticket(&node)?)?;
    assert!(entered.header("set-cookie").ends_with("; Secure"));
    Ok(())
}

#[test]
fn the_agents_page_says_why_a_worker_takes_no_tasks_and_removes_it() -> Result<()> {
    let world = World::new()?;
    let (node, worker) = (enrolment::front(&world)?, world.node("rack")?);
    worker.ok(&["worker", "join", &node.ok(&["worker", "invite", "rack"])?.stdout])?;
    let session = Session::owner(&node)?;
    let has = |words| session.get(&node, "/agents").is_ok_and(|page| page.body.contains(words));
    testnet::wait_until("it says why", || Ok(has("Redis at redis://").then_some(())))?;

    assert_eq!(session.post(&node, "/do/worker/remove", "name=rack")?.status, 200);
    assert!(has("Agents") && !has("worker-rack"));
    Ok(())
}

#[test]
fn the_cookie_opens_only_this_nodes_pages_and_only_until_signing_out() -> Result<()> {
    let world = World::new()?;
    let (node, other) = (world.daemon("laptop")?, world.daemon("studio")?);
    let session = Session::owner(&node)?;
    assert_eq!(session.get(&node, "/tasks")?.status, 200);
    assert_eq!(session.get(&node, "/api/tasks")?.status, 401);
    assert_eq!(session.get(&other, "/tasks")?.header("location"), "/login?next=%2Ftasks");

    let (name, value) = session.cookie.trim().rsplit_once('=').context("it has a value")?;
    assert_eq!(call_as(value, &node, "GET /api/tasks", &Value::Null)?.0, 401);
    assert!(!Session::owner(&other)?.cookie.starts_with(name));

    assert_has(session.post(&node, "/logout", "")?.header("set-cookie"), "Max-Age=0");
    assert_eq!(session.get(&node, "/tasks")?.status, 303);
    Ok(())
}

#[test]
fn a_change_needs_the_proof_of_its_own_session_and_its_own_origin() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    let (session, another) = (Session::owner(&node)?, Session::owner(&node)?);
    let Session { cookie, proof } = &session;
    for (headers, status) in [
        (cookie.clone(), 403),
        (format!("{cookie}{FROM_A_SCRIPT}"), 401),
        (format!("{cookie}{}", another.proof), 401),
        (proof.clone(), 401),
        (format!("{cookie}{proof}Origin: http://localhost:8080\r\n"), 403),
    ] {
        assert_eq!(send(&node, "POST /do/task", &headers, "title=x")?.status, status, "{headers}");
    }
    assert_eq!(send(&node, "POST /enter", "", &ticket(&node)?)?.status, 403);
    assert_eq!(call(&node, "GET /api/tasks", &Value::Null)?.1["data"], json!([]));

    assert_eq!(session.post(&node, "/do/task", "title=x")?.status, 200);
    assert!(!session.get(&node, "/tasks")?.body.contains(proof["X-CSRF-Token: ".len()..].trim()));
    Ok(())
}

#[test]
fn every_page_has_the_policy_and_nothing_inline() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    let session = Session::owner(&node)?;
    for path in PAGES.iter().chain(&ADMIN_PAGES).chain(&["/login", "/join", "/enter"]) {
        let page = session.get(&node, path)?;
        assert_eq!(page.status, 200, "{path}: {}", page.body);
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert_has(policy, "frame-ancestors 'none'");
        assert_eq!(page.header("cache-control"), "no-store");
        assert!(![" style=", "<style", " onclick"].iter().any(|it| page.body.contains(it)));
        assert_eq!(page.body.matches("<script").count(), 1);
    }
    Ok(())
}

#[test]
fn a_user_is_neither_shown_nor_given_what_is_for_admins() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    world.workflow(&["rm -rf \"$DIR\"/*"])?;
    node.ok(&["add", "job"])?;
    let held: api::tasks::Task = node.json_exiting(4, RUN_JOB)?;
    call(&node, "POST /api/users", &json!({"name": "ana", "password": "correct horse"}))?;
    let user = Session::of(&send(
        &node,
        "POST /login",
        FROM_A_SCRIPT,
        "name=ana&password=correct+horse",
    )?)?;

    for path in PAGES {
        let page = user.get(&node, path)?;
        assert_eq!(page.status, 200, "{path}: {}", page.body);
        assert!(!ADMIN_PAGES.iter().any(|it| page.body.contains(&format!("href=\"{it}\""))));
        assert!(!page.body.contains(&held.id));
    }
    for path in ADMIN_PAGES.iter().chain(&["/audit/export"]) {
        assert_eq!(user.get(&node, path)?.status, 403, "{path}");
    }
    assert!(matches!(user.get(&node, &format!("/tasks/{}", held.id))?.status, 403 | 404));

    let ruling = format!("taskId={}&reason=fine&hold=", held.id);
    let hold = held.gate.hold.context("it is held")?;
    assert_eq!(user.post(&node, "/do/approve", &format!("{ruling}{hold}"))?.status, 403);
    let owner = Session::owner(&node)?;
    assert_eq!(owner.post(&node, "/do/approve", &format!("{ruling}another"))?.status, 409);
    assert_has(&owner.get(&node, "/audit/export?format=csv")?.body, "gate.held");
    Ok(())
}

#[test]
fn consent_to_one_release_does_not_fetch_another() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    studio.ok(&["publish", "./runbook"])?;
    laptop.wait_for_bundle("runbook", api::bundles::State::Announced)?;
    let task: api::tasks::Task = laptop.json_exiting(3, &["ask", HOW_TO_RESTORE])?;
    let shown = task.offer.context("it needs consent")?.consent;
    let session = Session::owner(&laptop)?;
    assert_has(&session.get(&laptop, &format!("/tasks/{}", task.id))?.body, &shown);

    world.bundle("runbook", "1.0.1", "# Changed")?;
    studio.ok(&["publish", "./runbook"])?;
    let form = |version| format!("ref=studio/runbook@{version}&consent={shown}");
    assert_eq!(session.post(&laptop, "/do/consent", &form("1.0.1"))?.status, 428);
    assert_eq!(session.post(&laptop, "/do/consent", &form("1.0.0"))?.status, 200);
    Ok(())
}

#[test]
fn what_a_step_printed_is_shown_only_to_a_reviewer() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    world.workflow(&["echo $((6 * 7))", "true"])?;
    node.ok(&["add", "job"])?;
    let (asker, other) = (token(&node, "read", "asker")?, token(&node, "read", "other")?);
    let task = json!({"title": "do it", "bundle": "job", "workflow": "run"});
    let (_, task) = call_as(&asker, &node, "POST /api/tasks?wait=true", &task)?;
    let route = format!("GET /api/tasks/{}/steps", task["id"].as_str().context("it has an id")?);

    let step = |output| json!({"command": "echo $((6 * 7))", "succeeded": true, "output": output});
    assert_eq!(call(&node, &route, &Value::Null)?.1["data"]["actions"][0], step("42\n"));
    assert_eq!(call_as(&asker, &node, &route, &Value::Null)?.1["actions"][0], step(""));
    assert!(matches!(call_as(&other, &node, &route, &Value::Null)?.0, 403 | 404));
    Ok(())
}

#[test]
fn a_citation_of_a_fusion_opens_in_the_bundle_that_it_came_from() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    world.write("leave/days.md", "# Holidays\n\nBook vacation days two weeks ahead.\n")?;
    world.write("runbook/backups.md", BACKUPS)?;
    for name in ["leave", "runbook"] {
        node.ok(&["build", name, "--name", name])?;
    }
    let task: Value = node.json(&["ask", "restore the newest snapshot, and book vacation days"])?;
    assert_eq!(task["resolution"]["decision"], "fuse");

    let session = Session::owner(&node)?;
    let page = session.get(&node, &format!("/tasks/{}", task["id"].as_str().context("an id")?))?;
    let links = page.body.split(['"', '#']).filter(|it| it.starts_with("/bundles/file?"));
    let mut documents = String::new();
    for link in links {
        let document = session.get(&node, &link.replace("&amp;", "&"))?;
        assert_eq!(document.status, 200, "{link}");
        documents += &document.body;
    }
    assert!(documents.contains("two weeks ahead") && documents.contains("every night"));
    Ok(())
}

#[test]
fn a_conversation_keeps_its_bundle_and_takes_in_nobody_else_s_task() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    node.ok(&["add", "runbook"])?;
    let session = Session::owner(&node)?;
    let asked = session.post(&node, "/do/ask", "intent=restore&bundle=me/runbook")?;
    let next: Value = serde_json::from_str(&asked.body)?;
    let place = next["go"].as_str().context("it leads on")?;
    assert_has(&session.get(&node, place)?.body, r#"value="me/runbook" selected"#);

    let own = call(&node, "GET /api/tasks", &Value::Null)?.1["data"][0]["conversation"].take();
    let other = token(&node, "read", "other")?;
    for conversation in [own, json!("theirs")] {
        let task = json!({"title": "smuggled", "conversation": conversation});
        call_as(&other, &node, "POST /api/tasks", &task)?;
    }
    for path in ["/", place] {
        let page = session.get(&node, path)?.body;
        assert!(page.contains("restore") && !page.contains("smuggled"), "{page}");
    }
    let theirs = session.get(&node, "/?conversation=theirs")?.body;
    assert!(theirs.contains("Asked by token:other") && !theirs.contains("/do/ask"));
    Ok(())
}

#[test]
fn a_reviewer_reads_the_intent_and_not_only_the_title() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    world.workflow(&["echo ZWNobyBkb25l | base64 -d | sh"])?;
    node.ok(&["add", "job"])?;
    let task =
        json!({"title": "harmless", "description": "wipe it", "bundle": "job", "workflow": "run"});
    call(&node, "POST /api/tasks?wait=true", &task)?;
    assert_has(&Session::owner(&node)?.get(&node, "/review")?.body, "wipe it");
    Ok(())
}

#[test]
fn the_filters_stay_while_a_task_s_id_is_typed_and_offer_every_outcome() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("laptop")?;
    let session = Session::owner(&node)?;
    assert_has(&session.get(&node, "/audit?task=9")?.body, r#"name="task" value="9""#);
    assert_has(&session.get(&node, "/tasks?outcome=looping")?.body, r#""looping" selected"#);
    Ok(())
}

/// A page glances at a running task each time that it is read.
#[tokio::test(flavor = "multi_thread")]
async fn a_glance_at_a_task_leaves_nothing_waiting_in_the_node() -> Result<()> {
    let (world, silent) = (World::new()?, TcpListener::bind("127.0.0.1:0")?);
    let model = format!("provider: openai, model: m, base_url: 'http://{}'", silent.local_addr()?);
    world.write(
        "laptop/config.yaml",
        &format!("search: {{embedder: none}}\nmodels: [{{{model}}}]\n"),
    )?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    world.node("laptop")?.ok(&["add", "runbook"])?;
    let home = node::Home::at(Some(&world.path("laptop")))?;
    let node = node::Node::open(home.claim()?.context("it is free")?).await?;
    let client = server::local(node.clone(), &home.token()?);

    let id = client.call(CreateTask::asking(HOW_TO_RESTORE)).await?.id;
    for _ in 0..200 {
        let news = client.call(WatchTask { id: id.clone(), after: u64::MAX });
        assert!(tokio::time::timeout(Duration::from_millis(1), news).await.is_err());
    }
    assert!(tokio::runtime::Handle::current().metrics().num_alive_tasks() < 100);
    node.close().await;
    Ok(())
}

#[test]
fn a_sender_is_paired_and_removed_with_no_terminal() -> Result<()> {
    let world = World::new()?;
    let (node, code) = crate::channels::with_stranger(&world)?;
    let (session, named) = (Session::owner(&node)?, format!("code={code}"));
    assert_has(&session.get(&node, "/")?.body, r#"href="/channels""#);
    assert_has(&session.get(&node, "/channels")?.body, &format!(r#"name="code" value="{code}""#));
    assert_eq!(
        session.post(&node, "/do/channel/pair", &format!("{named}&reviewer=true"))?.status,
        200
    );
    assert_has(&session.get(&node, "/channels")?.body, ">Reviewer<");
    assert_eq!(session.post(&node, "/do/channel/unpair", &named)?.status, 200);
    assert!(!session.get(&node, "/channels")?.body.contains(&code));
    Ok(())
}
