//! DeerFlow beside channels, users and workers.

use anyhow::Result;
use api::tasks::{Outcome, Task};
use serde_json::json;
use testnet::{Redis, wait_until};

use super::{Pair, answers, exec};
use crate::{
    agent::{post, settled, workers::enrolment::front},
    guests,
    world::{HOW_TO_RESTORE, World},
};

#[test]
fn a_channels_task_is_distrusted_and_answered_and_waits_for_no_worker() -> Result<()> {
    let world = World::new()?;
    let pair = Pair::of(&world, front(&world)?, |run| match guests::said(run.number) {
        Some(text) => run.says(&text),
        None => drop(exec(run, guests::PUSH)),
    })?;
    guests::distrusts_a_channel(&world, &pair.node, |task| pair.told(task))
}

#[test]
fn a_user_never_reads_its_fault() -> Result<()> {
    let world = World::new()?;
    let pair = Pair::new(&world, answers)?;
    pair.kept().is_down = true;
    guests::keeps_a_fault_from_a_user(&pair.node, "Bad Gateway")
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn workers_get_no_task_whose_bundle_came_to_go_there_while_it_waited() -> Result<()> {
    let (world, redis) = (World::new()?, Redis::start()?);
    let (node, worker) = (world.node("front")?, world.daemon("worker")?);
    redis.serve(&node)?;
    node.ok(&["start"])?;
    let pair = Pair::of(&world, node, answers)?;
    pair.node.ok(&["config", "set", "deerflow.bundles", "wishing"])?;
    let id = post(&pair.node, json!({"title": HOW_TO_RESTORE}))?;
    wait_until("it waits", || Ok(pair.node.json::<Task>(&["task", "show", &id])?.waits_because))?;

    pair.node.ok(&["config", "set", "deerflow.bundles", "all"])?;
    pair.node.enrol(&worker)?;
    let task = settled(&pair.node, &id)?;
    assert_eq!((task.outcome, task.worker), (Some(Outcome::Answered), None));
    assert_eq!(pair.kept().runs.len(), 1);
    Ok(())
}
