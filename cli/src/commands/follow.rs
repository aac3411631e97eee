//! Showing a task while it runs.

use std::io::{self, IsTerminal};

use api::tasks::{CancelTask, Progress, Task, WatchTask};

use super::tasks;
use crate::{Output, Result, session::Session, show};

/// A task that has ended or is held.
pub(super) struct Followed {
    pub task: Task,
    /// What was printed of the model's last turn.
    shown: String,
}

impl Followed {
    pub(super) fn report(&self, out: Output) -> Result {
        tasks::report(out, &self.task, &self.shown)
    }
}

/// Waits until `task` ends or is held. A terminal shows its answer as it comes. Ctrl-C cancels it.
pub(super) async fn follow(
    api: &Session,
    Task { id, assignee, outside, .. }: Task,
) -> Result<Followed> {
    match assignee {
        Some(agent) if outside => api.out.dimly(format_args!("waiting for {agent}")),
        Some(label) => {
            api.out.note(format_args!("no agent is named {label}, so this node runs it"))
        }
        None => {}
    }
    let (out, mut last, mut shown) = (api.out, Progress::default(), String::new());
    let is_watched = io::stdout().is_terminal() && !out.json;
    loop {
        let now = tokio::select! {
            now = api.call(WatchTask { id: id.clone(), after: last.number }) => now?,
            _ = tokio::signal::ctrl_c() => {
                return Ok(Followed { task: api.call(CancelTask { id }).await?, shown });
            }
        };
        now.troubles.iter().filter(|it| !last.troubles.contains(it)).for_each(|it| out.note(it));
        if let Some(task) = now.task {
            return Ok(Followed { task, shown });
        }
        if is_watched {
            if let Some(action) = now.doing.as_ref().filter(|_| now.doing != last.doing) {
                out.dimly(format_args!(
                    "· {}",
                    console::truncate_str(&show::line(action), 100, "…")
                ));
            }
            out.text(sequel(&now.text, &shown))?;
            shown.clone_from(&now.text);
        }
        last = now;
    }
}

/// What is new in `text`, if it goes on from the lines that are `shown`; else all of it.
pub(super) fn sequel<'a>(text: &'a str, shown: &str) -> &'a str {
    let rest = text.strip_prefix(shown).filter(|_| !shown.is_empty());
    rest.map_or(text, |rest| rest.strip_prefix('\n').unwrap_or(rest))
}
