//! DeerFlow as the runtime. A mock stands in for it.

mod beside;
mod failing;
mod gateway;
mod holds;
mod run;

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use api::tasks::{Outcome, Task};
use serde_json::{Value, json};
use testnet::{Node, wait_until};

use self::{
    gateway::{Gateway, Kept, PASSWORD, Served},
    run::{Run, call_back, pass},
};
use crate::{
    agent::{ASK, RESTORE},
    http::{call_as, owner},
    users::signed_in,
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, files_with, refusal},
};

/// A daemon with the bundle `ops`, which declares `exec`, and a DeerFlow that follows a script.
struct Pair {
    node: Node,
    served: Served,
}

impl Pair {
    fn new(world: &World, script: impl Fn(&Run) + Send + Sync + 'static) -> Result<Self> {
        Self::of(world, world.daemon("solo")?, script)
    }

    fn of(
        world: &World,
        node: Node,
        script: impl Fn(&Run) + Send + Sync + 'static,
    ) -> Result<Self> {
        let served = Gateway::start(script)?;
        served.gateway.kept().node = node.status()?.api;
        world.bundle("ops", "1.0.0", BACKUPS)?;
        world.write("ops/tools/tools.yaml", "tools: [{id: exec}]")?;
        world.write("ops/agents/system_prompt.md", "Be careful with backups.")?;
        world.write("work/old/file", "")?;
        world.write("password", PASSWORD)?;
        node.ok(&["add", "ops"])?;
        let password = json!({"file": world.path("password")});
        let settings =
            json!({"url": served.url, "email": "node@example.org", "password": password});
        node.ok(&["config", "set", "deerflow", &settings.to_string()])?;
        Ok(Self { node, served })
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.served.gateway.kept()
    }

    fn ask(&self, exit: i32) -> Result<Task> {
        Ok(self.node.json_exiting(exit, ASK)?)
    }

    /// What the run of that number was told last.
    fn told(&self, run: usize) -> String {
        let messages = self.kept().runs[run - 1]["input"]["messages"].clone();
        let last = messages.as_array().and_then(|all| all.last()?["content"].as_str());
        last.unwrap_or_default().into()
    }

    fn until(&self, what: &str, test: impl Fn(&Kept) -> bool) -> Result<()> {
        Ok(wait_until(what, || Ok(test(&self.kept()).then_some(())))?)
    }
}

fn exec(run: &Run, command: &str) -> String {
    run.uses("exec", json!({"command": command}))
}

fn answers(run: &Run) {
    run.uses("search_knowledge", json!({"query": "restore a snapshot"}));
    run.says(RESTORE);
}

#[test]
fn a_task_runs_there_on_the_nodes_tools_and_leaves_only_its_skill() -> Result<()> {
    let (world, results) = (World::new()?, Arc::new(Mutex::new(Vec::new())));
    let seen = results.clone();
    let pair = Pair::new(&world, move |run| {
        let all =
            [exec(run, "ls \"$DIR\""), run.uses("web_fetch", json!({"url": "http://localhost/"}))];
        seen.lock().expect("it is whole").extend(all);
        answers(run);
    })?;
    let task = pair.ask(0)?;
    assert_eq!((task.citations[0].source.as_str(), task.stop_score), ("backups.md", 0));
    assert_eq!((task.usage.steps, task.usage.input_tokens, task.usage.output_tokens), (4, 400, 40));
    let results = results.lock().expect("it is whole").clone();
    assert_eq!(results[0], "old");
    assert_has(&results[1], "you have no tool `web_fetch`");
    let transcript = pair.node.ok(&["task", "transcript", &task.id])?.stdout;
    assert_has(&transcript, r#""stdout":"old\n""#);

    pair.ask(0)?;
    pair.until("the threads are deleted", |it| it.threads.is_empty())?;
    let (skills, installs) = {
        let kept = pair.kept();
        (kept.skills.clone(), kept.installs)
    };
    let [(name, text)] = &Vec::from_iter(skills)[..] else { panic!("there is one skill") };
    assert!(installs == 1 && pair.told(2).starts_with(&format!("/{name} ")));
    assert_has(text, "allowed-tools: [bundlefabric_use]\n---\n\nBe careful with backups.");

    let secret = pass(&pair.kept().runs[0]).to_owned();
    assert!(!pair.told(1).contains(&secret));
    for secret in [&secret, PASSWORD] {
        assert_eq!(files_with(&pair.node.home(), secret)?, crate::world::NOWHERE);
    }
    Ok(())
}

#[test]
fn a_pass_opens_only_its_tasks_tools_and_only_while_it_runs() -> Result<()> {
    let world = World::new()?;
    let pair = Pair::new(&world, |run| drop(exec(run, "touch \"$DIR/began\"; sleep 600")))?;
    let task = json!({"title": "wait", "bundle": "ops", "dir": world.path("work"), "write": true});
    let id = crate::agent::post(&pair.node, task)?;
    wait_until("it runs", || Ok(world.path("work/began").exists().then_some(())))?;
    let (api, pass) = {
        let kept = pair.kept();
        (kept.node.clone(), pass(&kept.runs[0]).to_owned())
    };
    for route in ["GET /api/bundles", "GET /api/tasks", "POST /mcp", "POST /api/ingest/x"] {
        assert_eq!(call_as(&pass, &pair.node, route, &Value::Null)?.0, 401, "{route}");
    }

    pair.node.ok(&["task", "cancel", &id])?;
    pair.until("the run is stopped and deleted", |it| it.threads.is_empty())?;
    let late = json!({"tool": "exec", "arguments": {"command": "touch \"$DIR/late\""}});
    for token in [pass, owner(&pair.node)?] {
        assert_eq!(call_back(&api, &token, &late)?, Err("no task that runs has this pass".into()));
    }
    assert!(!world.path("work/late").exists());

    pair.node.ok(&["config", "unset", "deerflow"])?;
    assert_eq!(call_as("", &pair.node, "POST /mcp/task", &Value::Null)?.0, 404);
    Ok(())
}

#[test]
fn each_release_is_a_skill_of_its_own_until_it_is_revoked_or_removed() -> Result<()> {
    let world = World::new()?;
    let pair = Pair::new(&world, answers)?;
    let studio = world.daemon("studio")?;
    studio.befriend(&pair.node)?;
    studio.ok(&["publish", "ops"])?;
    wait_until("it is fetched", || {
        Ok((pair.node.run(&["fetch", "studio/ops", "--yes"])?.code == Some(0)).then_some(()))
    })?;
    for bundle in ["me/ops", "studio/ops"] {
        pair.node.ok(&["ask", HOW_TO_RESTORE, "--bundle", bundle])?;
    }
    assert_eq!(pair.kept().skills.len(), 2);

    studio.ok(&["revoke", "ops", "--reason", "wrong"])?;
    let mine = pair.told(1)[1..40].to_owned();
    pair.until("theirs is taken back", |it| it.skills.keys().eq([&mine]))?;
    pair.node.ok(&["stop"])?;
    pair.node.ok(&["remove", "me/ops"])?;
    pair.node.ok(&["start"])?;
    pair.until("mine is taken back", |it| it.skills.is_empty())
}

#[test]
fn the_owners_config_decides_what_is_sent_and_a_demo_user_sends_nothing() -> Result<()> {
    let world = World::new()?;
    let pair = Pair::new(&world, answers)?;
    world.bundle("keen", "1.0.0", BACKUPS)?;
    world.write("keen/manifest.yaml", "id: keen\nagent: {runtime: deerflow}\n")?;
    pair.node.ok(&["add", "keen"])?;
    let is_sent = |bundle| -> Result<bool> {
        let before = pair.kept().runs.len();
        pair.node.ok(&["ask", HOW_TO_RESTORE, "--bundle", bundle])?;
        Ok(pair.kept().runs.len() > before)
    };
    for (bundles, sent) in
        [("wishing", [false, true]), ("[me/ops]", [true, false]), ("all", [true; 2])]
    {
        pair.node.ok(&["config", "set", "deerflow.bundles", bundles])?;
        assert_eq!([is_sent("ops")?, is_sent("keen")?], sent, "{bundles}");
    }

    pair.node.ok(&["user", "open", "me/ops", "--public"])?;
    let (guest, runs) = (signed_in(&pair.node, "guest", "demo")?, pair.kept().runs.len());
    let task = json!({"title": HOW_TO_RESTORE, "bundle": "ops"});
    let (_, task) = call_as(&guest, &pair.node, "POST /api/tasks?wait=true", &task)?;
    assert_eq!((&task["outcome"], pair.kept().runs.len()), (&json!(Outcome::Answered), runs));

    pair.node.ok(&["stop"])?;
    assert_has(&refusal(&pair.node, ASK)?, "run `bundlefabric start`");
    Ok(())
}

#[test]
fn a_run_is_told_the_conversation_and_is_not_charged_for_it() -> Result<()> {
    let world = World::new()?;
    let pair = Pair::new(&world, |run| run.says(RESTORE))?;
    let ask = ["ask", HOW_TO_RESTORE, "--bundle", "ops", "--conversation", "talk"];
    pair.node.ok(&ask)?;
    assert_eq!(pair.node.json::<Task>(&ask)?.usage.steps, 1);
    // It names no subject, and the node has no model of its own.
    pair.node.ok(&["ask", "and on Sundays?", "--conversation", "talk"])?;
    assert_has(&pair.told(3), "and on Sundays?");
    let messages = pair.kept().runs[1]["input"]["messages"].clone();
    assert_eq!(
        (&messages[0]["content"], &messages[1]["role"]),
        (&json!(HOW_TO_RESTORE), &json!("assistant"))
    );
    Ok(())
}
