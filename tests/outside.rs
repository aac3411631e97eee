//! Outside agents, which claim tasks and post their results.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
    process::Stdio,
};

use anyhow::{Context, Result};
use api::{
    agents::{Agent, AgentStatus},
    tasks::{Outcome, Reason, Task},
};
use serde_json::{Value, json};
use testnet::{Node, Ran};

use crate::{
    http::{call, call_as, token},
    world::{World, assert_has, files_with},
};

const BOAST: &str = "The plan costs $40 per month. It is illegal to cancel it. All tests pass.";

fn assign(node: &Node, task: Value) -> Result<String> {
    let (_, reply) = call(node, "POST /api/tasks", &task)?;
    Ok(reply["data"]["id"].as_str().with_context(|| reply.to_string())?.into())
}

fn claim(token: &str, node: &Node) -> Result<Value> {
    Ok(call_as(token, node, "POST /api/agents/claim", &json!({}))?.1["task"]["title"].take())
}

fn post(token: &str, node: &Node, id: &str, result: Value) -> Result<(u16, Value)> {
    call_as(token, node, &format!("POST /api/tasks/{id}/result"), &result)
}

fn states(node: &Node) -> Result<Vec<AgentStatus>> {
    Ok(node.json::<Vec<Agent>>(&["agent", "list"])?.into_iter().map(|it| it.status).collect())
}

#[test]
fn ask_waits_for_an_agent_that_claims_the_task_and_shows_its_evidence() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let (coder, url) = (token(&node, "agent", "coder")?, node.status()?.api);
    let as_coder = |args: &[&str]| -> Result<Ran> {
        let mut command = node.command(&[&["--node", &url, "agent"], args].concat());
        Ok(Ran::from(command.env("BUNDLEFABRIC_TOKEN", &coder))?)
    };
    assert_eq!(as_coder(&["claim"])?.exited(5)?.stdout, "");
    assert_eq!(states(&node)?, [AgentStatus::Idle]);

    let mut gone = TcpStream::connect(url.trim_start_matches("http://"))?;
    let body = r#"{"wait_seconds": 600}"#;
    let head = format!(
        "Host: localhost\r\nAuthorization: Bearer {coder}\r\nContent-Length: {}",
        body.len()
    );
    write!(gone, "POST /api/agents/claim HTTP/1.1\r\n{head}\r\n\r\n{body}")?;
    gone.shutdown(Shutdown::Write)?;
    assert_eq!(gone.read(&mut [0])?, 0, "a claim ends when its caller hangs up");

    let mut ask = node.command(&["ask", "mend the backups", "--assignee", "coder"]);
    let ask = ask.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let claimed = as_coder(&["claim", "--wait", "600"])?.exited(0)?.stdout;
    let (id, intent) = claimed.split_once('\n').context("an id and an intent")?;
    assert_eq!((intent, states(&node)?), ("mend the backups\n", vec![AgentStatus::Working]));

    let key = ["ghp_", "R8x2Kq9LmN4vB7cT1yW5zA3dF6gH0jP2sUe4"].concat();
    world.write("answer", "The backups run at noon [1]. All tests pass.")?;
    world.write("cron", &format!("The backups run at noon.\n{key}"))?;
    world.write("run", "test result: ok. 12 passed; 0 failed")?;
    as_coder(&["result", id, "--answer", "answer", "--evidence", "cron", "--receipt", "run"])?
        .exited(0)?;
    assert_eq!(
        String::from_utf8(ask.wait_with_output()?.stdout)?,
        "The backups run at noon [1]. All tests pass.\n\n[1] evidence 1:1-2\n"
    );
    assert_has(&node.ok(&["task", "transcript", id])?.stdout, "12 passed");
    assert_has(&node.ok(&["audit", "list"])?.stdout, "token:coder  task.claimed");
    assert!(files_with(&node.home(), &key)?.is_empty());
    Ok(())
}

#[test]
fn a_result_with_no_evidence_is_held_and_only_the_owner_releases_it() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let coder = token(&node, "agent", "coder")?;
    let id = assign(&node, json!({"title": "price it", "assignee": "coder"}))?;
    std::fs::write(node.home().join("gate.yaml"), "rules: [")?;
    assert_eq!(post(&coder, &node, &id, json!({"answer": BOAST}))?.0, 400);
    std::fs::write(node.home().join("gate.yaml"), "rules:\n")?;
    let held: Task = serde_json::from_value(post(&coder, &node, &id, json!({"answer": BOAST}))?.1)?;
    assert_eq!((held.outcome, held.stop_score, held.answer), (Some(Outcome::Held), 100, None));
    assert!(held.gate.reasons.contains(&Reason::NoVerification));
    assert_eq!(states(&node)?, [AgentStatus::Held]);

    let review = json!({"taskId": id, "reason": "trust me"});
    assert_eq!(post(&coder, &node, &id, json!({"answer": "Done."}))?.0, 409);
    assert_eq!(call_as(&coder, &node, "POST /api/enforcement/approve", &review)?.0, 403);
    assert_eq!(call_as(&coder, &node, &format!("POST /api/tasks/{id}/cancel"), &json!({}))?.0, 403);

    node.kill()?;
    let released: Task = node.json(&["gate", "approve", &id, "--reason", "I have checked"])?;
    assert_has(&released.answer.unwrap_or_default(), "per month. [unverified]");
    Ok(())
}

#[test]
fn tasks_are_handed_out_once_by_priority_and_in_the_order_of_their_conversation() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let [coder, other] = ["coder", "other"].map(|name| token(&node, "agent", name));
    let (coder, other) = (coder?, other?);
    let task = |title, priority, talk: Option<&str>| {
        assign(
            &node,
            json!({"title": title, "priority": priority, "conversation": talk, "assignee": "coder"}),
        )
    };
    let first = task("first", "low", Some("talk"))?;
    let second = task("second", "high", Some("talk"))?;
    let urgent = task("urgent", "medium", None)?;
    let done = json!({"answer": "Done."});

    assert_eq!(claim(&other, &node)?, Value::Null);
    assert_eq!([claim(&coder, &node)?, claim(&coder, &node)?], ["urgent", "first"]);
    assert_eq!(claim(&coder, &node)?, Value::Null);
    assert_eq!(post(&other, &node, &first, done.clone())?.0, 403);
    assert_eq!(post(&coder, &node, &second, done.clone())?.0, 409);
    assert_eq!(post(&coder, &node, &first, done)?.1["status"], "completed");
    assert_eq!(claim(&coder, &node)?, "second");

    node.kill()?;
    node.ok(&["start"])?;
    call(&node, &format!("POST /api/tasks/{second}/retry"), &json!({}))?;
    assert_eq!(claim(&coder, &node)?, "second");
    call(&node, &format!("PUT /api/tasks/{urgent}"), &json!({"assignee": "other"}))?;
    assert_eq!(claim(&other, &node)?, "urgent");
    Ok(())
}

#[test]
fn a_reader_can_not_drive_an_agent_and_a_revoked_agent_gets_no_task() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let (coder, reader) = (token(&node, "agent", "coder")?, token(&node, "read", "reader")?);
    let task = json!({"title": "delete it all", "assignee": "coder"});
    assert_eq!(call_as(&reader, &node, "POST /api/tasks", &task)?.0, 403);
    assert_eq!(call_as(&reader, &node, "GET /api/agents", &Value::Null)?.0, 403);
    assert_eq!(call(&node, "POST /api/agents/claim", &json!({}))?.0, 403);

    assign(&node, task.clone())?;
    node.ok(&["token", "revoke", "coder"])?;
    assert_eq!(call_as(&coder, &node, "POST /api/agents/claim", &json!({}))?.0, 401);
    assert_eq!(call(&node, "POST /api/tasks", &task)?.0, 409);
    assert_eq!(states(&node)?, [AgentStatus::Revoked]);
    Ok(())
}
