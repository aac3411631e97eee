//! Review: what the gate holds, and what it let through with gaps.

use api::{
    steps::{GetSteps, Steps},
    tasks::{Approve, ListHolds, ListTasks, Outcome, Reject, Task},
};
use axum::Router;
use maud::{Markup, html};
use serde::Deserialize;

use super::turn::actions;
use crate::{
    handler::{Next, call, page},
    view::{
        Icon, Page, Section, bundle_link, empty, exact, findings, form, heading, link, marked,
        passages, score, task_link, traced, when, word,
    },
    visit::{Result, Site, Visit},
};

const PAGE: usize = 20;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/review", page(Section::Review, show))
        .route("/do/approve", call::<Approve>(approved))
        .route("/do/reject", call::<Reject>(|_| Next::say("Rejected. The task has ended.")))
}

fn approved(task: Task) -> Next {
    Next::say(match task.outcome {
        Some(Outcome::Answered) => "Approved. The task has finished.".into(),
        Some(Outcome::Held) => "Approved. The task went on, and is held again.".into(),
        Some(other) => {
            format!("Approved, but the task did not finish: {}.", word(&other).to_lowercase())
        }
        None => "Approved. The task goes on.".into(),
    })
}

#[derive(Deserialize)]
struct Paging {
    cursor: Option<String>,
}

async fn show(visit: Visit, Paging { cursor }: Paging) -> Result<Page> {
    let mut holds = Vec::new();
    for task in visit.call(ListHolds { limit: Some(PAGE), cursor }).await? {
        holds.push((visit.call(GetSteps { id: task.id.clone() }).await?, task));
    }
    let gaps =
        visit.call(ListTasks { gaps: true, limit: Some(PAGE), ..ListTasks::default() }).await?;
    let content = html! {
        (heading(
            "Review",
            "Nothing that is held runs, or is delivered, until you decide.",
            html! {},
        ))
        #holds.stack {
            @for (steps, task) in &holds { (hold(task, steps)) }
            @if holds.is_empty() {
                (empty(
                    Icon::Shield,
                    "Nothing waits for you",
                    "A risky action or an unsupported answer appears here as soon as the gate \
                     holds it.",
                ))
            }
            @if let Some((_, last)) = holds.get(PAGE - 1) {
                a.button.more href=(link("/review", [("cursor", &last.id)])) { "Later holds" }
            }
        }
        section #gaps {
            h2 { "Passed with gaps" }
            p.muted {
                @if gaps.is_empty() { "None so far. " }
                "An answer that scores from 20 to 69 is delivered, with its unsupported \
                 sentences marked."
            }
            @if !gaps.is_empty() { .card.flush { @for task in &gaps { (gap(task)) } } }
            @if gaps.len() == PAGE { a.button.more href="/tasks?gaps=true" { "All of them" } }
        }
    };
    Ok(Page::new("Review", content))
}

/// It is keyed by the hold, so a reason that was typed for one is never sent for the next.
fn hold(task: &Task, steps: &Steps) -> Markup {
    let (gate, id) = (&task.gate, task.gate.hold.as_deref().unwrap_or_default());
    let ruling = html! {
        (form::hidden("taskId", &task.id))
        (form::hidden("hold", id))
        .ruling {
            // Not an input, in which Enter would approve.
            textarea name="reason" rows="1" required aria-label="Reason"
                placeholder="Your reason, for the audit log" {}
            button.danger formaction="/do/reject" { (Icon::Cross) "Reject" }
            button.primary { (Icon::Check) "Approve once" }
        }
    };
    html! {
        article.card.hold id={ "hold-" (id) } {
            header {
                div {
                    h2 { a href=(task_link(&task.id)) { (exact(&task.title)) } }
                    p.muted {
                        "Asked by " (steps.by)
                        @if let Some(agent) = task.assignee.as_ref().filter(|_| task.outside) {
                            " · agent " (agent)
                        }
                        @for it in task.resolution.iter().flat_map(|it| &it.chosen) {
                            " · " a href=(bundle_link(it)) { (it) }
                        }
                        " · held " (when(gate.blocked_at.unwrap_or(task.updated_at)))
                    }
                }
                (score(gate.stop_score))
            }
            .beside {
                div {
                    @if task.intent() != task.title {
                        h3 { "What was asked" }
                        pre.exact.words.asked tabindex="0" { (exact(task.intent())) }
                    }
                    h3 {
                        @if steps.holds_answer {
                            "The answer it would give"
                        } @else { "The exact action" }
                    }
                    pre.exact.words[steps.holds_answer] {
                        (marked(gate.held.as_deref().unwrap_or_default(), &gate.findings))
                    }
                    @if let Some(dir) = steps.dir.as_ref().filter(|_| !steps.holds_answer) {
                        small {
                            code { "$DIR" } " is " code { (marked(dir, &[])) }
                            @if steps.write { ", which it may change." } @else { ", read-only." }
                        }
                    }
                    (findings(gate))
                }
                div {
                    h3 { "Evidence" }
                    (actions(&steps.actions, false, true))
                    (passages(&traced(task, &steps.evidence), if steps.holds_answer { 2 } else { 0 }))
                    @if steps.actions.is_empty() && steps.evidence.is_empty() {
                        p.muted { "None. The task has read no passage and run nothing." }
                    }
                }
            }
            footer { (form::post("/do/approve", ruling)) }
        }
    }
}

fn gap(task: &Task) -> Markup {
    html! {
        details.line id={ "gap-" (task.id) } {
            summary {
                span.name { (task.title) } span.muted {
                    (when(task.updated_at))
                } (score(task.stop_score))
            }
            .beside {
                div {
                    pre.exact.words {
                        (marked(task.answer.as_deref().unwrap_or_default(), &task.gate.findings))
                    }
                    (findings(&task.gate))
                }
                div {
                    (passages(&traced(task, &task.citations), 1))
                    a href=(task_link(&task.id)) { "Open the task" }
                }
            }
        }
    }
}
