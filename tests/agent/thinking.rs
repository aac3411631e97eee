//! The loop, its budgets, workflows with prompts, and the planner.

use std::sync::Barrier;

use anyhow::Result;
use api::{
    resolve::Resolution,
    tasks::{Outcome, Reason, Status, Task},
};
use serde_json::json;
use testnet::{Ending, Reply};

use super::{ASK, RESTORE, approve, calling, exec, intent, node_with, results};
use crate::world::{HOW_TO_RESTORE, World, assert_has};

#[test]
fn an_answer_cites_its_passages_and_the_task_records_what_it_took() -> Result<()> {
    let world = World::new()?;
    let (node, model) = node_with(&world, &[], |asked| {
        match asked.results()[..] {
            [] => Reply::call("search_knowledge", json!({"query": "when are snapshots taken"})),
            _ => Reply::text(format!("Snapshots are taken every night [2]. {RESTORE}")),
        }
        .tokens(1_000, 400, 50)
    })?;
    world.write("ops/agents/system_prompt.md", "Speak as a keeper of backups.")?;
    node.ok(&["add", "ops"])?;
    node.ok(&["config", "set", "models.0.price", "{input: 2, cached: 1, output: 10}"])?;

    let task: Task = node.json(&["ask", HOW_TO_RESTORE])?;
    assert_eq!((task.status, task.stop_score), (Status::Completed, 0));
    insta::assert_snapshot!(task.answer.unwrap_or_default(), @r"
    Snapshots are taken every night [1]. Stop the database, then restore the newest snapshot with `pgrestore` [2].

    [1] backups.md:3-3
    [2] backups.md:7-7
    ");
    assert_has(&model.asked()[0].system, "keeper of backups");
    assert_has(
        &node.ok(&["task", "show", &task.id])?.stdout,
        "openai/mock: 2 steps, 2000 tokens in (800 cached), 100 out, $0.0042",
    );
    Ok(())
}

#[test]
fn what_the_evidence_lacks_is_marked_and_much_of_it_is_held() -> Result<()> {
    let world = World::new()?;
    let (node, _) = node_with(&world, &[], |asked| match intent(asked) {
        HOW_TO_RESTORE => Reply::text(format!("{RESTORE} The tape robot stands in Oslo.")),
        _ => Reply::text(
            "The tape robot stands in Oslo. A restore costs $40. It is illegal to delete backups.",
        ),
    })?;
    let marked = node.ok(&["ask", HOW_TO_RESTORE])?;
    assert_has(&marked.stdout, "[1]. The tape robot stands in Oslo. [unverified]");
    assert_has(&marked.stderr, "score 20");

    let held: Task = node.json_exiting(4, &["ask", "what does it cost", "--bundle", "ops"])?;
    assert!(held.answer.is_none() && held.gate.reasons.contains(&Reason::PriceClaim));
    assert_has(&approve(&node, &held)?.answer.unwrap_or_default(), "costs $40. [unverified]");
    Ok(())
}

#[test]
fn a_task_whose_steps_tokens_or_time_run_out_is_stopped() -> Result<()> {
    let world = World::new()?;
    let (node, model) = node_with(&world, &["exec"], |asked| match intent(asked) {
        "wait" => Reply::call("exec", json!({"command": "sleep 600"})),
        _ => Reply::call("exec", json!({"command": format!("echo {}", asked.results().len())}))
            .tokens(900, 0, 100),
    })?;
    let stopped = |key: &str, value, intent| -> Result<Task> {
        node.ok(&["config", "set", "tasks", &format!("{{{key}: {value}}}")])?;
        let task: Task = node.json_exiting(1, &["ask", intent, "--bundle", "ops"])?;
        assert_eq!(
            (task.status, task.outcome, &task.answer),
            (Status::Stopped, Some(Outcome::OutOfBudget), &None)
        );
        Ok(task)
    };
    assert_has(&stopped("max_steps", 4, "count")?.error.unwrap_or_default(), "its 4 steps");
    assert_eq!(model.asked().len(), 4);
    assert_eq!(stopped("max_tokens", 2_000, "count")?.usage.steps, 2);
    assert_has(&stopped("timeout_seconds", 1, "wait")?.error.unwrap_or_default(), "its 1 seconds");

    world.write("ops/manifest.yaml", "id: ops\nagent: {max_steps: 3}\n")?;
    node.ok(&["add", "ops"])?;
    assert_eq!(
        [
            stopped("max_steps", 9, "count")?.usage.steps,
            stopped("max_steps", 2, "count")?.usage.steps
        ],
        [3, 2]
    );
    Ok(())
}

#[test]
fn a_loop_is_refused_and_then_stopped_but_a_poll_that_changes_is_none() -> Result<()> {
    let world = World::new()?;
    let (node, model) =
        node_with(&world, &["exec"], |asked| match (intent(asked), asked.results().len()) {
            ("repeat", _) => Reply::call("exec", json!({"command": "echo x >> \"$DIR/log\""})),
            (_, ..12) => Reply::call("exec", json!({"command": "echo x >> count; wc -l count"})),
            _ => Reply::text("Done."),
        })?;
    let task: Task =
        node.json_exiting(1, &["ask", "repeat", "--bundle", "ops", "--dir", "work", "--write"])?;
    assert_eq!((task.status, task.outcome), (Status::Stopped, Some(Outcome::Looping)));
    assert_has(&results(&model)[3], "genericRepeat");
    assert_eq!(world.read("work/log")?, "x\nx\nx\n");

    node.ok(ASK)?;
    assert_eq!(results(&model)[11], "12 count");
    Ok(())
}

#[test]
fn a_bad_call_is_an_error_that_the_model_sees_and_a_bad_reply_one_that_the_user_does() -> Result<()>
{
    let world = World::new()?;
    let (node, model) =
        node_with(&world, &["exec"], |asked| match (intent(asked), asked.results().len()) {
            ("refused", _) => Reply::status(400).saying("temperature is too high"),
            ("cut", _) => Reply::text("It is").ending(Ending::Dropped),
            (_, 0) => Reply::raw_call("exec", "{\"command\": \"tou"),
            (_, 1) => Reply::call("exec", json!({"cmd": "true"})),
            (_, 2) => Reply::call("write_file", json!({"path": "$DIR/x", "content": ""})),
            _ => Reply::text("Done."),
        })?;
    node.ok(ASK)?;
    for (result, fault) in
        results(&model).iter().zip(["not JSON", "missing field `command`", "no tool `write_file`"])
    {
        assert_has(result, fault);
    }
    assert!(!world.path("work/x").exists());

    node.ok(&["config", "set", "tasks.retries", "0"])?;
    for (intent, fault) in [("refused", "temperature is too high"), ("cut", "no whole reply")] {
        let failed = node.run(&["ask", intent, "--bundle", "ops"])?.exited(1)?;
        assert_has(&failed.stderr, fault);
        assert_eq!(failed.stdout, "");
    }
    Ok(())
}

#[test]
fn prompts_run_side_by_side_and_their_outputs_go_to_the_steps_that_need_them() -> Result<()> {
    let (world, both) = (World::new()?, Barrier::new(2));
    let (node, model) = node_with(&world, &["exec"], move |asked| {
        let Some(side) =
            ["left", "right"].into_iter().find(|it| asked.last().contains(&format!("Look {it}.")))
        else {
            return Reply::text("Done.");
        };
        both.wait();
        Reply::text(format!("saw {side}"))
    })?;
    let steps = "[{id: a, prompt: Look left., tools: []}, {id: b, prompt: Look right.}, \
        {id: loud, needs: a, tool: exec, with: {command: 'tr a-z A-Z < \"$STEPS/a\"'}}, \
        {id: sum, needs: [loud, b], prompt: Sum up.}]";
    world.write(
        "ops/agents/workflows.yaml",
        &format!("workflows: [{{name: cross, steps: {steps}}}]"),
    )?;
    node.ok(&["add", "ops"])?;

    assert_eq!(node.ok(&["ask", "cross", "--bundle", "ops"])?.stdout, "Done.\n");
    let asked = model.asked();
    assert!(["SAW LEFT", "saw right"].iter().all(|it| asked[2].last().contains(it)));
    for it in &asked[..2] {
        assert_eq!(it.tools.contains(&"exec".into()), it.last().contains("Look right."));
    }
    Ok(())
}

#[test]
fn only_a_complex_intent_is_planned_and_a_bad_plan_is_done_without() -> Result<()> {
    let world = World::new()?;
    let (node, model) = node_with(&world, &[], |asked| match asked.last() {
        said if asked.system.contains("Split") && said.contains("badly") => {
            Reply::text("{\"steps\": 3}")
        }
        _ if asked.system.contains("Split") => Reply::text(
            "```json\n{\"steps\": [{\"id\": 1, \"prompt\": \"Find the hour\"}, {\"id\": 2, \"needs\": [1], \"prompt\": \"Find the tool\"}]}\n```",
        ),
        said if said.contains("part of it: Find the hour") => Reply::text("At night."),
        _ => Reply::text("Done."),
    })?;
    let complex = "List the nightly snapshots, then restore the newest database, and check the restored tables";
    let steps = |intent| {
        Ok::<_, anyhow::Error>(node.json::<Task>(&["ask", intent, "--bundle", "ops"])?.usage.steps)
    };
    assert_eq!(steps(complex)?, 4);
    let asked = model.asked();
    assert!(
        asked[2].last().contains("Find the tool")
            && asked[2..].iter().all(|it| it.last().contains("At night."))
    );
    assert_eq!([steps(&format!("{complex} badly"))?, steps(HOW_TO_RESTORE)?], [2, 1]);
    Ok(())
}

#[test]
fn a_sub_agent_has_no_more_rights_than_its_parent_and_its_actions_are_held_too() -> Result<()> {
    let world = World::new()?;
    let parent = calling([
        ("sessions_spawn", json!({"task": "write", "tools": ["write_file"]})),
        ("sessions_spawn", json!({"task": "read only", "tools": ["read_file"]})),
        ("sessions_spawn", json!({"task": "wipe"})),
    ]);
    let (reader, wiper) = (
        calling([exec("touch \"$DIR/ran\""), ("sessions_history", json!({}))]),
        calling([exec("rm -r \"$DIR/old\"")]),
    );
    let tools = ["exec", "read_file", "sessions_spawn", "sessions_history"];
    let (node, model) = node_with(&world, &tools, move |asked| match intent(asked) {
        "read only" => reader(asked),
        "wipe" => wiper(asked),
        _ => parent(asked),
    })?;
    world.write("work/old/file", "")?;
    let held: Task = node.json_exiting(4, ASK)?;
    assert_eq!(held.gate.reasons, [Reason::DestructiveAction]);
    let asked = model.asked();
    let refused = asked.iter().rfind(|it| intent(it) == "read only").map(|it| it.results());
    assert!(
        matches!(refused.as_deref(), Some([a, b]) if a.contains("no tool `exec`") && b.contains("no tool"))
    );
    assert!(!world.path("work/ran").exists());

    assert_eq!(
        approve(&node, &held)?.usage.steps as usize,
        asked.len() + 2,
        "no turn is asked for twice"
    );
    assert!(!world.path("work/old").exists());
    assert!(
        matches!(&results(&model)[..], [a, _, c] if a.contains("no tool `write_file`") && c == "Done.")
    );
    Ok(())
}

#[test]
fn resolve_has_the_model_judge_the_intent_and_does_without_if_it_fails() -> Result<()> {
    let world = World::new()?;
    let (node, _) = node_with(&world, &[], |asked| match asked.last() {
        HOW_TO_RESTORE => {
            Reply::text("Here: {\"complexity\": \"Low\", \"user_level\": \"beginner\"}.")
        }
        _ => Reply::status(400),
    })?;
    let Resolution { intent, .. } = node.json(&["resolve", HOW_TO_RESTORE])?;
    assert_eq!(
        (intent.complexity.as_deref(), intent.user_level.as_deref()),
        (Some("low"), Some("beginner"))
    );
    assert_has(&node.ok(&["resolve", "restore a snapshot"])?.stderr, "did not judge the intent");
    Ok(())
}
