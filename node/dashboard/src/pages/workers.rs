//! The workers, on the page of the agents.

use api::workers::{ListWorkers, RemoveWorker, Worker, WorkerStatus};
use axum::Router;
use maud::{Markup, html};

use super::agents::doings;
use crate::{
    handler::{Next, call},
    view::{Icon, Tone, badge, capitalised, form, notice, word},
    visit::{Result, Site, Visit},
};

pub(super) fn routes() -> Router<Site> {
    Router::new().route("/do/worker/remove", call::<RemoveWorker>(|_| Next::say("It is removed")))
}

/// Nothing, on a node that has none.
pub(super) async fn section(visit: &Visit) -> Result<Markup> {
    let workers = match visit.can::<ListWorkers>() {
        true => visit.call(ListWorkers::default()).await?,
        false => Vec::new(),
    };
    Ok(html! {
        @if !workers.is_empty() {
            section #workers {
                h2 { "Workers" }
                .tiles { @for worker in &workers { (tile(visit, worker)) } }
            }
        }
    })
}

fn tile(visit: &Visit, worker: &Worker) -> Markup {
    let Worker { name, status, trouble, at_once, tasks, last_seen, .. } = worker;
    let tone = match status {
        WorkerStatus::Idle => Tone::Plain,
        WorkerStatus::Working => Tone::Busy,
        WorkerStatus::NotReady => Tone::Warn,
        WorkerStatus::Offline => Tone::Bad,
    };
    html! {
        article.card.tile id={ "worker-" (name) } {
            header { h2 { (Icon::Chip) (name) } (badge(tone, word(status))) }
            (doings(*last_seen, tasks))
            @if let Some(why) = trouble { (notice(Tone::Warn, capitalised(why))) }
            footer {
                span { @if let Some(most) = at_once { "Runs " (tasks.len()) " of up to " (most) } }
                @if visit.can::<RemoveWorker>() {
                    (form::confirm("Remove", "Remove this worker?", "/do/worker/remove", html! {
                        (form::hidden("name", name))
                        p { "It gets nothing more, and other workers take over its tasks." }
                    }))
                }
            }
        }
    }
}
