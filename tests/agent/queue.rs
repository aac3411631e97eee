//! Priorities, retries, dead letters and cancelling.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU32, Ordering},
    mpsc,
};

use anyhow::Result;
use api::tasks::{Outcome, Status, Task};
use serde_json::json;
use testnet::{Reply, wait_until};

use super::{ASK, calling, exec, intent, node_with, post, settled};
use crate::world::{World, assert_has};

#[test]
fn the_most_urgent_task_starts_when_the_one_that_runs_is_cancelled() -> Result<()> {
    let (world, (_never, stuck)) = (World::new()?, mpsc::channel::<()>());
    let stuck = Mutex::new(stuck);
    let (node, model) = node_with(&world, &[], move |asked| {
        if intent(asked) == "stuck" {
            stuck.lock().map(|it| it.recv().ok()).ok();
        }
        Reply::text("Done.")
    })?;
    node.ok(&["config", "set", "tasks.at_once", "1"])?;
    node.ok(&["start"])?;
    let ask = |title: &str, priority: &str| {
        post(&node, json!({"title": title, "priority": priority, "bundle": "ops"}))
    };
    let first = ask("stuck", "low")?;
    wait_until("it is asked", || Ok(model.asked().pop()))?;
    let ids = ["low", "medium", "high"].map(|priority| ask(priority, priority));
    node.status()?;

    assert_eq!(node.json::<Task>(&["task", "cancel", &first])?.outcome, Some(Outcome::Cancelled));
    ids.into_iter().try_for_each(|id| settled(&node, &id?).map(drop))?;
    assert_eq!(
        Vec::from_iter(model.asked().iter().map(intent)),
        ["stuck", "high", "medium", "low"]
    );
    Ok(())
}

#[test]
fn a_task_goes_on_when_its_model_is_back_and_else_becomes_a_dead_letter() -> Result<()> {
    let (world, faults) = (World::new()?, Arc::new(AtomicU32::new(1)));
    let (script, left) = (calling([exec("echo line >> \"$DIR/log\"")]), faults.clone());
    let (node, _) = node_with(&world, &["exec"], move |asked| {
        let fails = || {
            left.try_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1)).is_ok()
        };
        if !asked.results().is_empty() && fails() {
            Reply::status(503).saying("overloaded")
        } else {
            script(asked)
        }
    })?;
    node.ok(&["config", "set", "tasks.retries", "1"])?;
    assert_has(&node.ok(ASK)?.stderr, "overloaded; trying again in");
    assert_eq!(world.read("work/log")?, "line\n", "what was done is not done again");

    faults.store(2, Ordering::Relaxed);
    let dead: Task = node.json_exiting(1, ASK)?;
    assert_eq!(
        (dead.status, dead.outcome, dead.retries),
        (Status::Failed, Some(Outcome::DeadLetter), 1)
    );
    let letters = || node.json::<Vec<Task>>(&["task", "list", "--dead"]);
    assert!(matches!(&letters()?[..], [only] if only.id == dead.id));
    node.ok(&["task", "retry", &dead.id])?;
    assert!(letters()?.is_empty());
    assert_eq!(world.read("work/log")?, "line\nline\n", "one line for each of the two tasks");
    Ok(())
}

#[test]
fn a_wrong_key_fails_the_task_at_once() -> Result<()> {
    let world = World::new()?;
    let (node, _) = node_with(&world, &[], |_| Reply::status(401))?;
    let task: Task = node.json_exiting(1, ASK)?;
    assert_eq!((task.outcome, task.retries), (Some(Outcome::Failed), 0));
    Ok(())
}
