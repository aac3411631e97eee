//! What every queue must do. Each case runs on the embedded queue, and on Redis with so many workers.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use anyhow::{Context, Result};
use api::{
    memory::Lesson,
    tasks::{Outcome, Task},
};
use serde_json::json;
use testnet::{Reply, wait_until};

use super::{Fleet, LINGER, Latch, has_died};
use crate::{
    agent::{RESTORE, approve, calling, exec, intent, results, settled},
    guests,
    http::call,
    secrets::{PLANTED, store},
    world::{HOW_TO_RESTORE, assert_has},
};

macro_rules! suite {
    ($($case:ident: $workers:literal,)*) => {
        mod embedded {$(
            #[test]
            fn $case() -> anyhow::Result<()> {
                super::$case(0)
            }
        )*}

        mod redis {$(
            #[test]
            #[ignore = "needs redis-server on the PATH"]
            fn $case() -> anyhow::Result<()> {
                super::$case($workers)
            }
        )*}
    };
}

suite! {
    the_most_urgent_task_is_next_and_a_cancelled_one_never_runs: 1,
    a_conversation_keeps_its_order_and_its_history: 3,
    an_answer_has_its_citations_its_cost_and_its_lesson: 1,
    a_hold_keeps_the_scratch_folder_and_an_approval_runs_it_once: 3,
    a_dead_letter_goes_on_where_it_stopped: 2,
    the_front_nodes_rules_and_denied_tools_count: 1,
    a_cancel_and_a_revocation_kill_the_command: 1,
    a_crash_of_the_front_node_loses_nothing_and_repeats_nothing_unasked: 2,
    a_task_with_a_folder_runs_where_the_folder_is: 1,
    a_channels_task_is_distrusted_and_answered: 1,
    a_user_never_reads_a_fault: 1,
    a_secret_of_the_front_node_is_in_no_record_and_no_answer: 1,
}

fn the_most_urgent_task_is_next_and_a_cancelled_one_never_runs(workers: usize) -> Result<()> {
    let latch = Latch::default();
    let fleet = Fleet::start(workers, latch.script())?;
    let runner = fleet.workers.first().unwrap_or(&fleet.front);
    runner.ok(&["config", "set", "tasks.at_once", "1"])?;
    fleet.ask("first")?;
    fleet.asked(1)?;
    let ask = |title, priority| fleet.ask_with(title, json!({"priority": priority}));
    let (low, raised, dropped) =
        (ask("low", "low")?, ask("raised", "low")?, ask("dropped", "high")?);
    for (title, priority) in [("medium", "medium"), ("high", "high"), ("later", "medium")] {
        let id = ask(title, priority)?;
        let is_in_line = |it: Task| workers == 0 || it.waits_because.is_some();
        wait_until("it is planned", || Ok(fleet.task(&id).is_ok_and(is_in_line).then_some(())))?;
    }
    fleet.front.ok(&["task", "cancel", &dropped])?;
    call(&fleet.front, &format!("PUT /api/tasks/{raised}"), &json!({"priority": "high"}))?;

    latch.open();
    settled(&fleet.front, &low)?;
    let order = ["first", "raised", "high", "medium", "later", "low"];
    assert_eq!(Vec::from_iter(fleet.model.asked().iter().map(intent)), order);
    Ok(())
}

fn a_conversation_keeps_its_order_and_its_history(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, |asked| Reply::text(format!("Seen {}?", intent(asked))))?;
    let (names, mut ids) = (["a", "b", "c", "d"], Vec::new());
    for (number, priority) in ["low", "high", "medium", "high", "low"].into_iter().enumerate() {
        for name in names {
            let task = json!({"conversation": name, "priority": priority});
            ids.push(fleet.ask_with(&format!("{name}{number}"), task)?);
        }
    }
    ids.iter().try_for_each(|id| settled(&fleet.front, id).map(drop))?;

    let asked = fleet.model.asked();
    for name in names {
        let own = Vec::from_iter(asked.iter().filter(|it| intent(it).starts_with(name)));
        assert_eq!(own.len(), 5);
        for (number, asked) in own.into_iter().enumerate() {
            let exchange = |before| [format!("{name}{before}"), format!("Seen {name}{before}?")];
            let history =
                asked.messages[..asked.messages.len() - 1].iter().map(|it| it.text.clone());
            assert_eq!(Vec::from_iter(history), Vec::from_iter((0..number).flat_map(exchange)));
        }
    }
    Ok(())
}

fn an_answer_has_its_citations_its_cost_and_its_lesson(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, |_| Reply::text(RESTORE).tokens(100, 20, 7))?;
    let task: Task = fleet.front.json(&["ask", HOW_TO_RESTORE])?;
    assert_eq!(task.worker.is_some(), workers > 0);
    assert_eq!((task.stop_score, &*task.citations[0].source), (0, "backups.md"));
    assert_eq!((task.usage.input_tokens, task.usage.output_tokens), (100, 7));
    assert_eq!(fleet.front.json::<Vec<Lesson>>(&["memory", "list"])?.len(), 1);

    fleet.front.ok(&["ask", HOW_TO_RESTORE])?;
    assert_has(fleet.model.asked()[1].last(), "<what_worked_before>");
    fleet.front.run(&["ask", "the tides of Zanzibar"])?.exited(5)?;
    Ok(())
}

fn a_hold_keeps_the_scratch_folder_and_an_approval_runs_it_once(workers: usize) -> Result<()> {
    let held = "sudo -n true 2> /dev/null; echo again >> note; cat note";
    let fleet = Fleet::start(workers, calling([exec("echo kept > note"), exec(held)]))?;
    for _ in 0..3 {
        let task = settled(&fleet.front, &fleet.ask("note it")?)?;
        assert_eq!(task.gate.held.as_deref(), Some(held));
        let done = approve(&fleet.front, &task)?;
        assert_eq!((done.outcome, &done.worker), (Some(Outcome::Answered), &task.worker));
        assert_eq!(results(&fleet.model)[1], "kept\nagain");

        let scratch = fleet.scratch(&task.id)?;
        wait_until("the scratch folder is gone", || Ok((!scratch.exists()).then_some(())))?;
    }
    Ok(())
}

fn a_dead_letter_goes_on_where_it_stopped(workers: usize) -> Result<()> {
    let script = calling([exec("echo line >> log"), exec("cat log")]);
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let fleet = Fleet::start(workers, move |asked| {
        match down.load(Ordering::Relaxed) && !asked.results().is_empty() {
            true => Reply::status(503).saying("overloaded"),
            false => script(asked),
        }
    })?;
    fleet.front.ok(&["config", "set", "tasks.retries", "1"])?;
    let dead = settled(&fleet.front, &fleet.ask("log it")?)?;
    assert_eq!((dead.outcome, dead.retries), (Some(Outcome::DeadLetter), 1));
    assert_has(&dead.error.unwrap_or_default(), "overloaded");

    is_down.store(false, Ordering::Relaxed);
    fleet.front.ok(&["task", "retry", &dead.id])?;
    assert_eq!(results(&fleet.model)[1], "line");
    Ok(())
}

fn the_front_nodes_rules_and_denied_tools_count(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, calling([exec("date")]))?;
    let rule = json!({"name": "clock", "why": "not today", "commands": "date", "matches": "date"});
    fs::write(fleet.front.home().join("gate.yaml"), json!({"rules": [rule]}).to_string())?;
    let held = settled(&fleet.front, &fleet.ask("tell the time")?)?;
    assert_has(&held.gate.findings.first().context("it is held")?.why, "not today");

    fleet.front.ok(&["config", "set", "tools.deny", "[exec]"])?;
    settled(&fleet.front, &fleet.ask("tell the time")?)?;
    assert_has(&results(&fleet.model)[0], "you have no tool `exec`");
    Ok(())
}

fn a_cancel_and_a_revocation_kill_the_command(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, calling([exec(LINGER)]))?;
    fleet.front.ok(&["publish", "ops"])?;
    let (cancelled, revoked) = (fleet.ask("linger")?, fleet.ask("linger too")?);
    let pids = [fleet.lingering(&cancelled)?, fleet.lingering(&revoked)?];
    fleet.told(&cancelled, "until test -e go")?;

    fleet.front.ok(&["task", "cancel", &cancelled])?;
    has_died(pids[0])?;
    assert_eq!(fleet.lingering(&revoked)?, pids[1]);
    fleet.front.ok(&["revoke", "ops", "--reason", "wrong"])?;
    has_died(pids[1])?;
    assert_has(&settled(&fleet.front, &revoked)?.error.unwrap_or_default(), "was revoked");
    Ok(())
}

fn a_crash_of_the_front_node_loses_nothing_and_repeats_nothing_unasked(
    workers: usize,
) -> Result<()> {
    let (latch, acting) = (Latch::default(), calling([exec(LINGER)]));
    let thinking = latch.script();
    let fleet = Fleet::start(workers, move |asked| match intent(asked) {
        "act" => acting(asked),
        _ => thinking(asked),
    })?;
    let (acts, thinks) =
        (fleet.ask("act")?, fleet.ask_with("think", json!({"conversation": "talk"}))?);
    let waits = fleet.ask_with("wait", json!({"conversation": "talk"}))?;
    fleet.lingering(&acts)?;
    fleet.asked(2)?;
    fleet.front.kill()?;
    latch.open();
    fleet.front.ok(&["start"])?;

    for id in [thinks, waits] {
        assert_eq!(settled(&fleet.front, &id)?.outcome, Some(Outcome::Answered));
    }
    let (held, scratch) = (settled(&fleet.front, &acts)?, fleet.scratch(&acts)?);
    assert_eq!(held.gate.held.as_deref(), Some(LINGER));
    assert_eq!(fs::read_to_string(scratch.join("pids"))?.lines().count(), 1);
    fs::write(scratch.join("go"), "")?;
    assert_eq!(approve(&fleet.front, &held)?.answer.as_deref(), Some("Done."));
    Ok(())
}

fn a_task_with_a_folder_runs_where_the_folder_is(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, calling([exec("echo here > \"$DIR/note\"")]))?;
    let task: Task = fleet.front.json(crate::agent::ASK)?;
    assert_eq!((task.worker, &*fleet.world.read("work/note")?), (None, "here\n"));
    Ok(())
}

fn a_channels_task_is_distrusted_and_answered(workers: usize) -> Result<()> {
    let task = AtomicUsize::new(1);
    let fleet = Fleet::start(workers, move |_| {
        let push = || Reply::call("exec", exec(guests::PUSH).1);
        guests::said(task.fetch_add(1, Ordering::Relaxed)).map_or_else(push, Reply::text)
    })?;
    let told = |task: usize| fleet.model.asked()[task - 1].system.clone();
    guests::distrusts_a_channel(&fleet.world, &fleet.front, told)?;
    assert_eq!(fleet.audited("task.handed")?.len(), 4 * workers);
    Ok(())
}

fn a_user_never_reads_a_fault(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, |_| Reply::status(503).saying("overloaded"))?;
    guests::keeps_a_fault_from_a_user(&fleet.front, "overloaded")
}

fn a_secret_of_the_front_node_is_in_no_record_and_no_answer(workers: usize) -> Result<()> {
    let fleet = Fleet::start(workers, |asked| match asked.results().first() {
        Some(printed) => Reply::text(*printed),
        None => Reply::call("exec", exec("cat \"$BUNDLE/rag/note.md\"").1),
    })?;
    fleet.world.write("ops/rag/note.md", &format!("Log in with {PLANTED} today."))?;
    fleet.front.ok(&["add", "ops"])?;
    store(&fleet.world, &fleet.front, "deploy", PLANTED)?.exited(0)?;

    let task = settled(&fleet.front, &fleet.ask("show it")?)?;
    let all = json!(task).to_string() + &fleet.front.ok(&["task", "transcript", &task.id])?.stdout;
    assert!(all.contains("Log in with [redacted") && !all.contains(PLANTED), "{all}");
    Ok(())
}
