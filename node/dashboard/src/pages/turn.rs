//! What became of one intent: the decision, the steps, and the answer or why there is none.

use std::time::Duration;

use api::{
    bundles::{Build, Bundle, Fetch},
    evaluate::Rate,
    resolve::{Decision, Resolution},
    steps::{Action, GetSteps, Steps},
    tasks::{Approve, CancelTask, Outcome, Progress, RetryTask, Status, Task, WatchTask},
};
use maud::{Markup, html};

use super::{bundle::stars, consent};
use crate::{
    view::{
        Icon, Tone, bundle_link, capitalised, count, dollars, exact, findings, form, markdown,
        notice, passages, score, state, task_link, traced, word,
    },
    visit::{Result, Visit},
};

/// A task that has told nothing yet makes its watcher wait, and a page can't.
const GLANCE: Duration = Duration::from_millis(25);

pub(super) struct Turn {
    pub task: Task,
    pub steps: Steps,
    progress: Progress,
}

impl Turn {
    pub(super) async fn read(visit: &Visit, task: Task) -> Result<Self> {
        let mut progress = Progress::default();
        if task.outcome.is_none() {
            let news = visit.call(WatchTask { id: task.id.clone(), after: 0 });
            progress = tokio::time::timeout(GLANCE, news).await.unwrap_or(Ok(progress))?;
        }
        let steps = visit.call(GetSteps { id: task.id.clone() }).await?;
        Ok(Self { task: progress.task.take().unwrap_or(task), steps, progress })
    }

    /// `bundles` are those that may be rated.
    pub(super) fn reply(&self, visit: &Visit, bundles: &[Bundle]) -> Markup {
        let task = &self.task;
        let chosen = task.resolution.as_ref().and_then(|it| it.chosen.first());
        let used = bundles.iter().find(|it| Some(&it.reference) == chosen);
        let (id, usage) = ([("id", &*task.id)], &task.usage);
        html! {
            .reply {
                div { @if let Some(resolution) = &task.resolution { (decision(resolution, task)) } }
                div { (actions(&self.steps.actions, task.outcome.is_none(), false)) }
                .outcome { (self.outcome(visit)) }
                footer {
                    @if matches!(task.outcome, Some(Outcome::Answered | Outcome::Held)) {
                        (score(task.stop_score))
                    }
                    @if let Some(by) = &task.gate.approved_by { span { "Approved by " (by) } }
                    @if usage.steps > 0 {
                        span {
                            (count(usage.input_tokens + usage.output_tokens, "token"))
                            @if let Some(cost) = usage.cost { " · " (dollars(cost)) }
                        }
                    }
                    a.details href=(task_link(&task.id)) { "Details" }
                    @match task.outcome {
                        None | Some(Outcome::Held) => {
                            @if visit.can::<CancelTask>() {
                                (form::button("/do/cancel", "Cancel", &id))
                            }
                        },
                        Some(Outcome::Answered) => {
                            @if let Some(bundle) = used.filter(|_| visit.can::<Rate>()) {
                                (stars(bundle))
                            }
                        },
                        Some(Outcome::NeedsConsent) if visit.can::<Fetch>() => {},
                        Some(Outcome::NeedsFolder) => {},
                        Some(_) => {
                            @if visit.can::<RetryTask>() {
                                (form::button("/do/retry", "Retry", &id))
                            }
                        },
                    }
                }
            }
        }
    }

    fn outcome(&self, visit: &Visit) -> Markup {
        let task = &self.task;
        html! {
            @match task.outcome {
                None => (self.running()),
                Some(Outcome::Answered) => (answer(task)),
                Some(Outcome::NeedsConsent) => {
                    @if let Some(offer) = task.offer.as_ref().filter(|_| visit.can::<Fetch>()) {
                        .card { (consent::screen(offer, Some(&task.id))) }
                    } @else {
                        (notice(
                            Tone::Warn,
                            "A bundle covers this, but it is not on this node. Ask an admin to \
                             fetch it.",
                        ))
                    }
                },
                Some(Outcome::Held) => (notice(Tone::Warn, html! {
                    b { "The gate holds this until a person has looked at it. " }
                    @if visit.can::<Approve>() {
                        a href={ "/review#hold-" (task.gate.hold.as_deref().unwrap_or_default()) } {
                            "Review it"
                        }
                    } @else { "An admin decides, and it then goes on here." }
                    (findings(&task.gate))
                })),
                Some(Outcome::Uncovered) => (notice(Tone::Plain, html! {
                    "No passage answers that, and nothing is made up. Try other words"
                    @if visit.can::<Build>() {
                        ", or " a href="/bundles/build" {
                            "build a bundle"
                        } " from documents that do"
                    }
                    "."
                })),
                Some(Outcome::NeedsFolder) => (notice(Tone::Plain, html! {
                    "This workflow works on a folder. Only the node's owner can name one, with "
                    code { "bundlefabric ask --dir" } "."
                })),
                Some(Outcome::Rejected) => (notice(
                    Tone::Bad,
                    "A reviewer rejected this, so it went no further.",
                )),
                Some(Outcome::Cancelled) => (notice(Tone::Plain, "This was cancelled.")),
                Some(other) => (notice(
                    Tone::Bad,
                    task.error.as_deref().map_or_else(|| word(&other), capitalised),
                )),
            }
        }
    }

    fn running(&self) -> Markup {
        let Self { task, progress, .. } = self;
        html! {
            (markdown::render(&progress.text, &[]))
            @for trouble in &progress.troubles { (notice(Tone::Warn, capitalised(trouble))) }
            p.working {
                span.spinner {}
                @match (&task.assignee, task.status) {
                    _ if task.waits_for.is_some() =>
                    "Waiting for an earlier task of this conversation, which is held",
                    (Some(agent), Status::Pending) if task.outside => { "Waiting for " (agent) },
                    (Some(agent), _) if task.outside => { (agent) " is working on it" },
                    _ if task.waits_because.is_some() => "Waiting for a worker",
                    _ if task.resolution.is_none() => "Finding the bundle that covers this",
                    _ => "Working",
                }
            }
        }
    }
}

fn answer(task: &Task) -> Markup {
    let text = task.answer.as_deref().unwrap_or_default();
    // A written answer ends with a list of places, and the sources below say more.
    let places =
        task.citations.iter().zip(1..).map(|(it, number)| format!("\n[{number}] {}", it.place()));
    let text = text
        .strip_suffix(&String::from_iter(places))
        .filter(|_| !text.starts_with('>'))
        .unwrap_or(text);
    let citations = traced(task, &task.citations);
    html! {
        @if text.trim().is_empty() {
            (notice(Tone::Good, "Done. It printed nothing."))
        } @else if task.usage.steps == 0 && task.citations.is_empty() && !task.outside {
            pre.exact { (text) }
        } @else {
            (markdown::render(text, &citations))
        }
        @if !task.gate.findings.is_empty() && task.gate.hold.is_none() {
            (notice(Tone::Warn, html! {
                "The evidence does not support all of this." (findings(&task.gate))
            }))
        }
        @if !task.citations.is_empty() { .sources { (passages(&citations, 0)) } }
    }
}

fn decision(resolution: &Resolution, task: &Task) -> Markup {
    let chosen = html! { b { (resolution.chosen.join(" and ")) } };
    html! {
        details.decision {
            summary {
                (Icon::Box)
                span {
                    @match resolution.decision {
                        Decision::Use => { "Using " (chosen) },
                        Decision::Fetch => { (chosen) " covers this, and has to be fetched" },
                        Decision::Fuse => { "Fusing " (chosen) },
                        Decision::Build => { "Building " (chosen) " from your sources" },
                        Decision::None => "No bundle covers this",
                    }
                    @if let Some(workflow) = &task.workflow { ", workflow " (workflow) }
                    @if !resolution.candidates.is_empty() {
                        " · " (count(resolution.candidates.len(), "candidate"))
                    }
                }
            }
            .card {
                p.muted { "Understood as: " (resolution.intent.keywords.join(", ")) }
                @for it in &resolution.candidates {
                    .candidate {
                        a href=(bundle_link(&it.reference)) { (it.reference) }
                        (state(it.state))
                        span.muted {
                            (format!("match {:.0}% · TPS {:.2}", it.relevance * 100.0, it.tps))
                        }
                        p.muted { (it.why) }
                    }
                }
            }
        }
        @for note in &resolution.notes { p.muted { (note) } }
    }
}

pub(super) fn actions(actions: &[Action], is_running: bool, is_open: bool) -> Markup {
    html! {
        @for Action { command, succeeded, output } in actions {
            details.step open[is_open && !output.is_empty()] {
                summary {
                    @match succeeded {
                        Some(true) => span.good role="img" aria-label="Succeeded" { (Icon::Check) },
                        None if is_running => span.spinner role="img" aria-label="Running" {},
                        _ => span.bad role="img" aria-label="Did not succeed" { (Icon::Cross) },
                    }
                    code {
                        @if command.is_empty() {
                            "A receipt from the agent"
                        } @else { (exact(command)) }
                    }
                }
                @if !output.is_empty() {
                    pre.exact { (&output[..output.floor_char_boundary(20_000)]) }
                }
            }
        }
    }
}
