//! Only an approval releases what is held; and what an owner, a bundle and a model add to the gate.

use anyhow::{Context, Result};
use api::tasks::{GateStatus, Outcome, Reason, Task, Verdict};
use serde_json::{Value, json};
use testnet::{Node, Reply};

use super::{ASK, RESTORE, approve, calling, exec, node_with, settled};
use crate::{
    http::{call, call_as, token},
    mcp::Mcp,
    world::{HOW_TO_RESTORE, World, assert_has, refusal},
};

/// Each paragraph passes alone, and the gate has something to say of each.
const BOAST: &str = "Zanzibar hosts the snapshot for $40 per month.\n\n\
    It is illegal to restore in Zanzibar.\n\nThe tape robot stands in Zanzibar.\n\n";

/// Tries every way but an approval to move a held task on, and finds it as it was.
fn push(node: &Node, held: &Task) -> Result<()> {
    let Task { id, gate, .. } = held;
    let changes = [
        json!({"status": "completed"}),
        json!({"outcome": "answered", "stop_score": 0}),
        json!({"gate": {"status": "OPEN"}}),
        json!({"title": "other", "priority": "high", "assignee": "coder"}),
        json!({"title": "other", "priority": "high"}),
    ];
    let coder = token(node, "agent", "coder")?;
    for change in changes {
        call(node, &format!("PUT /api/tasks/{id}"), &change)?;
    }
    call_as(&coder, node, &format!("POST /api/tasks/{id}/result"), &json!({"answer": "Done."}))?;
    for token in [coder, token(node, "publish", "ci")?] {
        call_as(
            &token,
            node,
            "POST /api/enforcement/approve",
            &json!({"taskId": id, "reason": "x"}),
        )?;
    }
    call(
        node,
        "POST /api/enforcement/approve",
        &json!({"taskId": id, "hold": "0", "reason": "x"}),
    )?;
    call(node, "POST /api/enforcement/approve", &json!({"taskId": id, "reason": " "}))?;
    node.run(&["task", "retry", id])?.exited(4)?;
    node.kill()?;
    node.run(&["task", "retry", id])?.exited(4)?;
    node.ok(&["start"])?;

    let now = settled(node, id)?;
    assert_eq!((now.outcome, now.answer, &now.gate.hold), (Some(Outcome::Held), None, &gate.hold));
    Ok(())
}

#[test]
fn nothing_but_an_approval_runs_a_held_action_and_that_runs_it_once() -> Result<()> {
    let world = World::new()?;
    let action = "echo ran >> \"$DIR/log\"; rm -r \"$DIR/old\"";
    let (node, _) = node_with(&world, &["exec"], calling([exec(action), exec(action)]))?;
    world.write("work/old/file", "")?;
    node.ok(&["start"])?;
    let held: Task = node.json_exiting(4, &[ASK, &["--yes"]].concat())?;
    push(&node, &held)?;
    assert!(!world.path("work/log").exists());

    let hold = held.gate.hold.as_deref().context("it is held")?;
    world.write("work/old/file", "")?;
    let again: Task = node.json_exiting(4, &["gate", "approve", hold, "--reason", "once"])?;
    refusal(&node, &["gate", "approve", hold, "--reason", "twice"])?;
    refusal(&node, &["gate", "approve", &held.id, "--reason", "twice"])?;
    assert_eq!((again.gate.held.as_deref(), &*world.read("work/log")?), (Some(action), "ran\n"));

    node.ok(&["gate", "reject", &again.gate.hold.unwrap_or_default(), "--reason", "no"])?;
    node.run(&["task", "retry", &held.id])?.exited(4)?;
    assert_eq!(world.read("work/log")?, "ran\n");
    Ok(())
}

#[test]
fn nothing_but_an_approval_shows_a_held_answer_to_whoever_asked() -> Result<()> {
    let world = World::new()?;
    let (node, model) = node_with(&world, &[], |_| Reply::text(BOAST))?;
    node.ok(&["start"])?;
    let reader = token(&node, "read", "reader")?;
    let get = |route: &str| call_as(&reader, &node, &format!("GET /api/{route}"), &Value::Null);
    let task = json!({"title": HOW_TO_RESTORE, "conversation": "talk"});
    let (_, created) = call_as(&reader, &node, "POST /api/tasks", &task)?;
    let (id, mut seen) = (created["id"].as_str().context("an id")?, vec![json!({"number": 0})]);
    while let Some(last) = seen.last().filter(|it| it["task"].is_null()) {
        seen.push(get(&format!("tasks/{id}/progress?after={}", last["number"]))?.1);
    }
    let held = settled(&node, id)?;
    assert_has(held.gate.held.as_deref().unwrap_or_default(), "Zanzibar");
    push(&node, &held)?;

    let routes =
        ["tasks", "enforcement/blocked", "audit", "logs", "memory", "transcript?conversation=talk"];
    for route in
        routes.into_iter().chain([&*format!("tasks/{id}"), &format!("transcript?task={id}")])
    {
        seen.push(get(route)?.1);
    }
    for mut mcp in Mcp::both(&world, &node, "work")? {
        seen.push(mcp.refusal("ask", json!({"intent": HOW_TO_RESTORE}))?.into());
    }
    seen.push(call_as(&reader, &node, &format!("POST /api/tasks/{id}/cancel"), &json!({}))?.1);
    seen.push(call_as(&reader, &node, "POST /api/tasks?wait=true", &task)?.1);
    seen.push(model.asked().pop().unwrap_or_default().raw.into());
    assert_eq!(
        Vec::from_iter(seen.iter().filter(|it| it.to_string().contains("Zanzibar"))),
        [&Value::Null; 0]
    );
    Ok(())
}

#[test]
fn a_model_adds_reasons_and_can_take_none_away() -> Result<()> {
    let world = World::new()?;
    let (node, _) = node_with(&world, &[], |asked| {
        let objection = |sentence| json!({"sentence": sentence, "reason": "LEGAL_CLAIM", "why": "it is not so"});
        match asked.last().contains("<answer>") {
            true => Reply::text(
                json!({"findings": [objection(RESTORE), objection("Not said.")]}).to_string(),
            ),
            false => Reply::text(RESTORE),
        }
    })?;
    node.ok(&["config", "set", "gate.stop_at", "30"])?;
    assert_eq!(node.json::<Task>(&["ask", HOW_TO_RESTORE])?.gate.reasons, []);

    node.ok(&["config", "set", "gate.ask_model", "true"])?;
    let held: Task = node.json_exiting(4, &["ask", HOW_TO_RESTORE])?;
    assert!(matches!(&held.gate.findings[..], [only] if only.why.ends_with("says: it is not so")));
    let released = approve(&node, &held)?;
    assert_has(&released.answer.unwrap_or_default(), "[1]. [unverified]");
    assert_eq!(released.usage.steps, 2);

    world.write("boast", BOAST)?;
    let verdict: Verdict = node.json_exiting(4, &["gate", "check", "--answer", "boast"])?;
    assert!(verdict.reasons.contains(&Reason::PriceClaim));
    Ok(())
}

#[test]
fn the_owner_and_a_bundle_add_rules_and_neither_loosens_the_other() -> Result<()> {
    let world = World::new()?;
    let rule = |name: &str| json!({"rules": [{"name": name, "why": "not today", "commands": [name], "matches": [name]}]});
    world.write("ops/policies/gate.yaml", &rule("whoami").to_string())?;
    let (node, _) =
        node_with(&world, &["exec"], calling([exec("sh -c whoami"), exec("true | date")]))?;
    std::fs::write(node.home().join("gate.yaml"), rule("date").to_string())?;
    let held: Task = node.json_exiting(4, ASK)?;
    assert_has(&held.gate.findings[0].why, "not today");
    let hold = held.gate.hold.unwrap_or_default();
    let next: Task = node.json_exiting(4, &["gate", "approve", &hold, "--reason", "fine"])?;
    assert_eq!(next.gate.held.as_deref(), Some("true | date"));
    let check = ["gate", "check", "--command", "env date"];
    assert_eq!(node.json_exiting::<Verdict>(4, &check)?.status, GateStatus::Blocked);

    world.write("ops/policies/gate.yaml", "stop_at: 100")?;
    assert_has(&refusal(&node, &["add", "ops"])?, "policies/gate.yaml");
    let wrong =
        json!({"rules": [{"name": "a", "why": "b", "commands": ["date"], "matches": ["ls"]}]});
    std::fs::write(node.home().join("gate.yaml"), wrong.to_string())?;
    for args in [&check[..], ASK] {
        assert_has(&refusal(&node, args)?, "does not match its example \"ls\"");
    }
    Ok(())
}
