//! Commands in the background.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use models::chat;
use sandbox::{Progress, Running};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Effect, Tool, exec::as_command, offer, parse};

pub(crate) const PROCESS: &str = "process";

const MOST_JOBS: usize = 8;
const LONGEST_POLL: u64 = 60;

/// The jobs of one task, by id. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Jobs(Arc<Mutex<HashMap<String, Job>>>);

#[derive(Clone)]
struct Job {
    command: String,
    /// All that it was sent so far.
    typed: String,
    running: Arc<tokio::sync::Mutex<Running>>,
}

impl Jobs {
    pub(super) fn is_empty(&self) -> bool {
        self.all().is_empty()
    }

    pub(super) fn has_room(&self) -> Result<(), String> {
        let full = || format!("{MOST_JOBS} jobs are running already; poll or kill one");
        (self.all().len() < MOST_JOBS).then_some(()).ok_or_else(full)
    }

    /// Its id is left to chance, so that one from before a restart names no later job.
    pub(super) fn add(&self, command: String, running: Running) -> String {
        let id = format!("job-{:06x}", fastrand::u32(..1 << 24));
        self.all().insert(
            id.clone(),
            Job { command, typed: String::new(), running: Arc::new(running.into()) },
        );
        id
    }

    fn get(&self, id: &str) -> Result<Job, String> {
        let gone =
            || format!("there is no job {id:?}: it has ended, or was killed while the task waited");
        self.all().get(id).cloned().ok_or_else(gone)
    }

    fn all(&self) -> MutexGuard<'_, HashMap<String, Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Works with a job that `exec` has started in the background.
#[derive(Deserialize, JsonSchema)]
struct Order {
    job: String,
    /// `poll` gives what it has printed since the last time. `write` types `input`, then polls.
    action: Action,
    /// End it with a line feed to press Enter.
    #[serde(default)]
    input: String,
    /// How long to wait for it to exit.
    #[serde(default = "usual_wait")]
    wait_seconds: u64,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    Poll,
    Write,
    Kill,
}

fn usual_wait() -> u64 {
    2
}

#[async_trait]
impl Tool for Jobs {
    fn offer(&self) -> chat::Tool {
        offer::<Order>(PROCESS)
    }

    /// The gate reads the job with all of its input, since a shell may be what gets that.
    fn effect(&self, arguments: &Value) -> Result<Effect, String> {
        let Order { job, action: Action::Write, input, .. } = parse(arguments)? else {
            return Ok(Effect::Looks);
        };
        // After a backspace or a tab, a terminal would run other text than the gate has read.
        if input.contains(|c: char| c.is_control() && c != '\n') {
            return Err(
                "`input` may have line feeds, and no other control keys; to end a job, kill it"
                    .into(),
            );
        }
        let (Job { command, typed, .. }, end) =
            (self.get(&job)?, format!("TYPED{}", fastrand::u64(..)));
        as_command(format!("{{\n{command}\n}} <<'{end}'\n{typed}{input}\n{end}\n"))
    }

    async fn call(&self, arguments: &Value) -> Result<String, String> {
        let Order { job: id, action, input, wait_seconds } = parse(arguments)?;
        let mut running = self.get(&id)?.running.lock_owned().await;
        if action == Action::Write {
            self.all().entry(id.clone()).and_modify(|job| job.typed += &input);
            running.write(&input).await.map_err(|it| it.to_string())?;
        }
        let wait = if action == Action::Kill { 0 } else { wait_seconds.min(LONGEST_POLL) };
        let Progress { exit, stdout, stderr, .. } =
            running.poll(Duration::from_secs(wait)).await.map_err(|it| it.to_string())?;
        let end =
            exit.map(|it| it.to_string()).or((action == Action::Kill).then(|| "is killed".into()));
        if end.is_some() {
            self.all().remove(&id);
        }
        let prompt = running.prompt().map(|it| it + "\n").unwrap_or_default();
        Ok(format!("{stdout}{stderr}{prompt}[the job {}]", end.as_deref().unwrap_or("is running")))
    }
}
