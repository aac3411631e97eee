//! The queue and workers. What needs a real Redis is ignored unless it is asked for.

mod conformance;
pub(crate) mod enrolment;
mod redis;
mod takeover;

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Condvar, Mutex},
};

use anyhow::{Context, Result};
use api::{audit::AuditEntry, tasks::Task};
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};
use testnet::{Asked, Model, Node, Redis, Reply, wait_until};

use super::{node_with, post};
use crate::{http::call, world::World};

/// It runs until there is a file `go` in its scratch folder.
const LINGER: &str = "echo $$ >> pids; until test -e go; do sleep 0.02; done";

/// A front node with the bundle `ops`, and the workers that run its tasks, if it has any.
struct Fleet {
    front: Node,
    workers: Vec<Node>,
    model: Model,
    redis: Option<Redis>,
    world: World,
}

impl Fleet {
    /// With no `workers`, the queue is the embedded one.
    fn start(
        workers: usize,
        script: impl Fn(&Asked) -> Reply + Send + Sync + 'static,
    ) -> Result<Self> {
        let world = World::new()?;
        let (front, model) = node_with(&world, &["exec"], script)?;
        let redis = (workers > 0).then(Redis::start).transpose()?;
        redis.iter().try_for_each(|redis| redis.serve(&front))?;
        front.ok(&["start"])?;
        let mut fleet = Self { front, workers: Vec::new(), model, redis, world };
        (0..workers).try_for_each(|_| fleet.hire())?;
        Ok(fleet)
    }

    fn hire(&mut self) -> Result<()> {
        let worker = self.world.daemon(&format!("w{}", self.workers.len()))?;
        worker.ok(&["config", "set", "tasks.at_once", "4"])?;
        self.model.serve(&worker)?;
        self.front.enrol(&worker)?;
        self.workers.push(worker);
        Ok(())
    }

    fn redis(&mut self) -> Result<&mut Redis> {
        self.redis.as_mut().context("it has workers")
    }

    fn ask(&self, title: &str) -> Result<String> {
        self.ask_with(title, json!({}))
    }

    fn ask_with(&self, title: &str, mut task: Value) -> Result<String> {
        (task["title"], task["bundle"]) = (title.into(), "ops".into());
        post(&self.front, task)
    }

    fn task(&self, id: &str) -> Result<Task> {
        Ok(self.front.json(&["task", "show", id])?)
    }

    /// The node that last ran the task.
    fn runner(&self, id: &str) -> Result<&Node> {
        let name = self.task(id)?.worker;
        Ok(self.workers.iter().find(|it| Some(it.name()) == name.as_deref()).unwrap_or(&self.front))
    }

    fn scratch(&self, id: &str) -> Result<PathBuf> {
        let folder = if self.task(id)?.worker.is_some() { "data/work" } else { "data/tasks" };
        Ok(self.runner(id)?.home().join(folder).join(id).join("scratch"))
    }

    /// Returns once the task runs [`LINGER`].
    fn lingering(&self, id: &str) -> Result<Pid> {
        Ok(wait_until("the command runs", || {
            let pids =
                self.scratch(id).ok().and_then(|it| fs::read_to_string(it.join("pids")).ok());
            let last = pids.and_then(|it| Pid::from_raw(it.lines().last()?.parse().ok()?));
            Ok(last.filter(|pid| test_kill_process(*pid).is_ok()))
        })?)
    }

    /// Returns once the model has been asked so often.
    fn asked(&self, times: usize) -> Result<()> {
        let is_asked = || Ok((self.model.asked().len() >= times).then_some(()));
        Ok(wait_until("the model is asked", is_asked)?)
    }

    /// Returns once whoever watches the task is told `words`.
    fn told(&self, id: &str, words: &str) -> Result<()> {
        Ok(wait_until(&format!("the user is told {words:?}"), || {
            let progress =
                call(&self.front, &format!("GET /api/tasks/{id}/progress"), &Value::Null);
            Ok(progress.ok().filter(|(_, it)| it.to_string().contains(words)).map(drop))
        })?)
    }

    fn audited(&self, event: &str) -> Result<Vec<AuditEntry>> {
        Ok(self.front.json(&["audit", "list", "--event", event, "--limit", "1000"])?)
    }
}

fn has_died(pid: Pid) -> Result<()> {
    Ok(wait_until("the command has died", || Ok(test_kill_process(pid).err().map(drop)))?)
}

/// Keeps a model from answering until the test lets it.
#[derive(Clone, Default)]
struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    fn wait(&self) {
        let (is_open, changed) = &*self.0;
        drop(is_open.lock().map(|it| changed.wait_while(it, |is_open| !*is_open)));
    }

    fn open(&self) {
        let (is_open, changed) = &*self.0;
        drop(is_open.lock().map(|mut it| *it = true));
        changed.notify_all();
    }

    /// A script that says it is done, once the latch is open.
    fn script(&self) -> impl Fn(&Asked) -> Reply + use<> {
        let latch = self.clone();
        move |_| {
            latch.wait();
            Reply::text("Done.")
        }
    }
}
