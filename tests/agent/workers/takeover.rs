//! Workers that die, stall or are removed in the middle of a task.

use std::{
    collections::BTreeSet,
    fs,
    sync::atomic::{AtomicU32, Ordering},
};

use anyhow::{Context, Result};
use api::{
    tasks::{Outcome, Task},
    workers::WorkerStatus,
};
use rustix::process::{Pid, Signal, kill_process};
use testnet::{Node, Reply, wait_until};

use super::{Fleet, LINGER, Latch, has_died};
use crate::{
    agent::{calling, exec, settled},
    world::assert_has,
};

#[test]
#[ignore = "needs redis-server on the PATH"]
fn killing_one_of_three_workers_loses_none_of_200_tasks_and_completes_none_twice() -> Result<()> {
    let latch = Latch::default();
    let stalled = latch.script();
    // After 60 answers the model stalls, so that every seat is taken when the worker dies.
    let answers = AtomicU32::new(0);
    let fleet = Fleet::start(3, move |asked| match answers.fetch_add(1, Ordering::Relaxed) {
        ..60 => Reply::text("Done."),
        _ => stalled(asked),
    })?;
    let ids = (0..200).map(|it: u32| fleet.ask(&it.to_string())).collect::<Result<Vec<_>>>()?;
    fleet.asked(60 + 3 * 4)?;
    let victim = &fleet.workers[0];
    // A worker has room again a moment before its last result is on record.
    let cut_off = wait_until("it runs four", || {
        let tasks = fleet.front.wait_for_worker(victim, WorkerStatus::Working)?.tasks;
        Ok((tasks.len() == 4).then_some(tasks))
    })?;
    victim.kill()?;
    latch.open();

    for id in &ids {
        let task = settled(&fleet.front, id)?;
        assert_eq!((task.outcome, task.usage.steps), (Some(Outcome::Answered), 1), "{task:?}");
    }
    let results =
        Vec::from_iter(fleet.audited("gate.result")?.into_iter().filter_map(|it| it.task_id));
    assert_eq!((results.len(), BTreeSet::from_iter(results)), (200, BTreeSet::from_iter(ids)));
    assert_eq!((fleet.audited("task.handed")?.len(), fleet.model.asked().len()), (204, 204));
    for Task { id, .. } in cut_off {
        assert_ne!(fleet.runner(&id)?.name(), victim.name());
    }
    Ok(fleet.front.ok(&["audit", "verify"]).map(drop)?)
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn a_dead_workers_action_is_held_and_what_has_a_receipt_is_not_run_again() -> Result<()> {
    let fleet = Fleet::start(2, calling([exec("echo first > note"), exec(LINGER)]))?;
    let id = fleet.ask("linger")?;
    fleet.lingering(&id)?;
    let dead = fleet.runner(&id)?;
    dead.kill()?;

    let held = settled(&fleet.front, &id)?;
    assert_eq!((held.gate.held.as_deref(), fleet.model.asked().len()), (Some(LINGER), 2));
    assert_ne!(fleet.runner(&id)?.name(), dead.name());
    let scratch = fleet.scratch(&id)?;
    assert_eq!(fs::read_dir(&scratch)?.count(), 0, "nothing has run there");
    fs::write(scratch.join("go"), "")?;
    assert_eq!(crate::agent::approve(&fleet.front, &held)?.answer.as_deref(), Some("Done."));
    assert_eq!(fleet.audited("gate.action")?.len(), 3);

    dead.ok(&["start"])?;
    let left = dead.home().join("data/work").join(&id);
    Ok(wait_until("what it left is cleared away", || Ok((!left.exists()).then_some(())))?)
}

/// Stops a daemon where it is, until this is dropped.
struct Paused(Pid);

impl Paused {
    fn of(node: &Node) -> Result<Self> {
        let pid = node.status()?.pid.and_then(|it| Pid::from_raw(it.cast_signed()));
        let pid = pid.context("it runs")?;
        Ok(kill_process(pid, Signal::STOP).map(|()| Self(pid))?)
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        // Nobody is left to tell if this fails.
        let _ = kill_process(self.0, Signal::CONT);
    }
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn a_worker_that_comes_back_from_a_pause_records_nothing_of_its_old_run() -> Result<()> {
    let (latch, script) = (Latch::default(), calling([exec("echo once")]));
    let stalled = latch.clone();
    let fleet = Fleet::start(2, move |asked| {
        stalled.wait();
        script(asked)
    })?;
    let id = fleet.ask("do it")?;
    fleet.asked(1)?;
    let sleeper = fleet.runner(&id)?;
    let paused = Paused::of(sleeper)?;
    // The reply waits for it, and calls for an action.
    latch.open();
    assert_eq!(settled(&fleet.front, &id)?.outcome, Some(Outcome::Answered));
    let transcript =
        || Ok::<_, testnet::Error>(fleet.front.ok(&["task", "transcript", &id])?.stdout);
    let before = transcript()?;

    drop(paused);
    fleet.front.wait_for_worker(sleeper, WorkerStatus::Idle)?;
    assert_eq!((transcript()?, fleet.audited("gate.action")?.len()), (before, 1));
    assert_eq!(fleet.model.asked().len(), 3);
    Ok(())
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn a_removed_worker_loses_its_run_and_its_folders_and_gets_nothing_more() -> Result<()> {
    let mut fleet = Fleet::start(1, calling([exec(LINGER)]))?;
    let id = fleet.ask("linger")?;
    let (pid, scratch) = (fleet.lingering(&id)?, fleet.scratch(&id)?);
    fleet.front.ok(&["worker", "remove", "w0"])?;
    has_died(pid)?;
    wait_until("it knows", || Ok(fleet.workers[0].status()?.front.is_none().then_some(())))?;
    wait_until("its folders are gone", || Ok((!scratch.exists()).then_some(())))?;
    fleet.told(&id, "no worker is connected")?;
    assert_has(&fleet.task(&id)?.error.unwrap_or_default(), "worker w0: it was removed");

    fleet.hire()?;
    let held = settled(&fleet.front, &id)?;
    assert_eq!((held.gate.held.as_deref(), held.worker.as_deref()), (Some(LINGER), Some("w1")));
    Ok(())
}
