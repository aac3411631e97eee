//! Holds, approvals, the journal and the audit log.

use anyhow::{Context, Result};
use api::{
    audit::{AuditEntry, AuditHead},
    tasks::{GateStatus, Outcome, Reason, Status, Task, Verdict},
};
use serde_json::json;
use testnet::{Node, wait_until};

use crate::{
    http::call,
    world::{NOWHERE, RUN_JOB, World, assert_has, files_with, refusal},
};

const APPEND: &str = "echo line >> \"$DIR/log\"";
/// Says that it has started, then waits for a file that the test makes.
const LINGER: &str = "echo line >> \"$DIR/log\"; until test -e \"$DIR/go\"; do sleep 0.02; done";

fn hold(task: &Task) -> Result<&str> {
    task.gate.hold.as_deref().context("the task is held")
}

/// Starts the job through the API, and returns once its first command runs.
fn start_lingering(world: &World, node: &Node) -> Result<String> {
    let job = json!({ "title": "do it", "bundle": "job", "workflow": "run", "dir": world.path("work"), "write": true });
    let (_, created) = call(node, "POST /api/tasks", &job)?;
    wait_until("the step runs", || Ok(world.read("work/log").ok().filter(|log| log == "line\n")))?;
    Ok(created["data"]["id"].as_str().context("a task has an id")?.into())
}

fn ended(node: &Node, id: &str) -> Result<Task> {
    let (_, mut reply) = call(node, &format!("GET /api/tasks/{id}?wait=true"), &json!(null))?;
    Ok(serde_json::from_value(reply["data"].take())?)
}

#[test]
fn a_hold_survives_kill_9_and_approval_does_not_repeat_earlier_steps() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.workflow(&[&format!("{APPEND}; echo kept > note"), "rm -r \"$DIR/old\" && cat note"])?;
    world.write("work/old/file", "")?;
    laptop.ok(&["add", "job"])?;
    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    assert_eq!(held.gate.reasons, [Reason::DestructiveAction]);

    laptop.kill()?;
    laptop.ok(&["start"])?;
    assert_eq!(laptop.json::<Vec<Task>>(&["gate", "list"])?[0].gate.hold, held.gate.hold);
    let done: Task =
        laptop.json(&["gate", "approve", hold(&held)?, "--reason", "they are copies"])?;
    assert_eq!((done.status, done.answer.as_deref()), (Status::Completed, Some("kept")));
    assert_eq!(
        (done.gate.status, done.gate.approved_by.as_deref()),
        (GateStatus::Open, Some("owner"))
    );
    assert_eq!(world.read("work/log")?, "line\n");
    assert!(!world.path("work/old").exists());
    assert_has(
        &refusal(&laptop, &["gate", "approve", hold(&held)?, "--reason", "again"])?,
        "no hold",
    );

    let log: Vec<AuditEntry> = laptop.json(&["audit", "export"])?;
    let events: Vec<_> = log
        .iter()
        .filter(|it| it.task_id.as_ref() == Some(&held.id))
        .map(|it| it.event.as_str())
        .collect();
    assert_eq!(
        events,
        ["task.created", "gate.action", "gate.held", "gate.approved", "gate.action", "gate.result"]
    );
    Ok(())
}

#[test]
fn a_step_that_was_cut_off_by_kill_9_is_held_and_not_run_again() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.workflow(&[LINGER])?;
    laptop.ok(&["add", "job"])?;
    let id = start_lingering(&world, &laptop)?;
    laptop.kill()?;
    laptop.ok(&["start"])?;

    let held = ended(&laptop, &id)?;
    assert_eq!(
        (held.outcome, &held.gate.reasons[..]),
        (Some(Outcome::Held), &[Reason::ImplementationGap][..])
    );
    assert_eq!(world.read("work/log")?, "line\n");
    Ok(())
}

#[test]
fn a_rejected_step_never_runs() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["rm -r \"$DIR\"/*", APPEND])?;
    world.write("work/file", "")?;
    laptop.ok(&["add", "job"])?;
    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    let rejected: Task = laptop.json(&["gate", "reject", hold(&held)?, "--reason", "no"])?;
    assert_eq!((rejected.status, rejected.gate.status), (Status::Stopped, GateStatus::Blocked));
    refusal(&laptop, &["gate", "approve", &held.id, "--reason", "second thoughts"])?;
    assert!(world.path("work/file").exists() && !world.path("work/log").exists());
    Ok(())
}

#[test]
fn from_a_tasks_second_hold_on_the_hold_must_be_named() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.workflow(&["rm -f \"$DIR/a\"", "rm -f \"$DIR/b\""])?;
    world.write("work/a", "")?;
    world.write("work/b", "")?;
    laptop.ok(&["add", "job"])?;
    let first: Task = laptop.json_exiting(4, RUN_JOB)?;
    let approve = |hold: Option<&str>| {
        let body = json!({ "taskId": first.id, "hold": hold, "reason": "fine", "approvedBy": "someone else" });
        call(&laptop, "POST /api/enforcement/approve", &body)
    };
    let (_, second) = approve(None)?;
    assert_eq!((approve(None)?.0, approve(Some(hold(&first)?))?.0), (409, 409));
    assert!(world.path("work/b").exists());
    let (_, done) = approve(second["data"]["gate"]["hold"].as_str())?;
    assert_eq!(
        (&done["data"]["status"], &done["data"]["gate"]["approvedBy"]),
        (&json!("completed"), &json!("owner"))
    );
    Ok(())
}

#[test]
fn a_revocation_stops_a_running_task() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    world.workflow(&[LINGER])?;
    studio.ok(&["publish", "job"])?;
    laptop.ok(&["fetch", "job", "--yes"])?;
    let id = start_lingering(&world, &laptop)?;
    studio.ok(&["revoke", "job", "--reason", "it never ends"])?;
    assert_has(&ended(&laptop, &id)?.error.unwrap_or_default(), "revoked: it never ends");
    Ok(())
}

#[test]
fn an_approval_is_not_spent_on_a_bundle_that_was_revoked_meanwhile() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["rm \"$DIR/file\""])?;
    world.write("work/file", "")?;
    laptop.ok(&["publish", "job"])?;
    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    laptop.ok(&["revoke", "job", "--reason", "wrong folder"])?;
    assert_has(&refusal(&laptop, &["gate", "approve", hold(&held)?, "--reason", "go"])?, "revoked");
    assert!(world.path("work/file").exists());
    Ok(())
}

#[test]
fn cancelling_ends_a_running_task_and_retrying_makes_a_new_one() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.workflow(&[LINGER])?;
    laptop.ok(&["add", "job"])?;
    let id = start_lingering(&world, &laptop)?;
    assert_eq!(
        laptop.json::<Task>(&["task", "cancel", &id[..8]])?.outcome,
        Some(Outcome::Cancelled)
    );
    world.write("work/go", "")?;
    let again: Task = laptop.json(&["task", "retry", &id])?;
    assert!(again.id != id && again.status == Status::Completed);
    Ok(())
}

#[test]
fn a_secret_that_a_command_prints_reaches_no_answer_and_no_record() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let key = ["AKIA", "Q3EGRZ7XW2M5TKJD"].concat();
    world.workflow(&["cat \"$DIR/notes\""])?;
    world.write("work/notes", &format!("use {key}"))?;
    laptop.ok(&["add", "job"])?;
    assert_eq!(laptop.ok(RUN_JOB)?.stdout, "use [redacted AWS access key]\n");
    assert_eq!(files_with(&laptop.home(), &key)?, NOWHERE);
    Ok(())
}

#[test]
fn check_judges_and_runs_nothing() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    laptop.ok(&["gate", "check", "--command", "echo 'rm -rf /'"])?;
    let verdict: Verdict =
        laptop.json_exiting(4, &["gate", "check", "--command", "ls src | xargs rm -r"])?;
    assert_eq!(verdict.reasons, [Reason::DestructiveAction]);

    world.write(
        "answer.md",
        "The plan costs $49 a month. You are legally required to keep invoices for ten years.",
    )?;
    laptop.run(&["gate", "check", "--answer", "answer.md"])?.exited(4)?;
    let supported: Verdict =
        laptop.json(&["gate", "check", "--answer", "answer.md", "--evidence", "answer.md"])?;
    assert_eq!(supported.stop_score, 0);
    Ok(())
}

#[test]
fn an_earlier_export_shows_that_the_audit_log_was_rolled_back() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["true"])?;
    laptop.ok(&["add", "job"])?;
    let records = laptop.home().join("data/records.redb");
    let before = std::fs::read(&records)?;
    laptop.ok(RUN_JOB)?;
    world.write("audit.jsonl", &laptop.ok(&["audit", "export"])?.stdout)?;
    assert_eq!(laptop.json::<AuditHead>(&["audit", "verify", "--head", "audit.jsonl"])?.entries, 4);

    std::fs::write(records, before)?;
    assert_has(&refusal(&laptop, &["audit", "verify", "--head", "audit.jsonl"])?, "cut short");
    Ok(())
}

#[test]
fn a_held_task_goes_on_with_the_draft_that_it_began_with() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["rm \"$DIR/file\" && echo first"])?;
    world.write("work/file", "")?;
    laptop.ok(&["add", "job"])?;
    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    world.workflow(&["echo second"])?;
    laptop.ok(&["add", "job"])?;
    assert_eq!(laptop.ok(&["gate", "approve", hold(&held)?, "--reason", "go"])?.stdout, "first\n");
    Ok(())
}
