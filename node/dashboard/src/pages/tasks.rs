//! Tasks: the list, its figures, and one task.

use api::{
    agents::{Agent, AgentStatus, ListAgents},
    audit::ListAudit,
    stats::GetStats,
    tasks::{CancelTask, CreateTask, GetTask, ListTasks, Outcome, RetryTask, Status, Task},
};
use axum::Router;
use maud::{Markup, html};

use super::{ask::place_of, turn::Turn};
use crate::{
    handler::{Next, call, page},
    view::{
        Icon, Page, Section, back, chart, count, empty, fact,
        form::{self, Weight},
        heading, link, moment, older, passages, score, standing, table, task_link, traced, when,
        word,
    },
    visit::{Result, Site, Visit},
};

const PAGE: usize = 30;
const STATUSES: [Status; 5] =
    [Status::Pending, Status::InProgress, Status::Completed, Status::Stopped, Status::Failed];

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/tasks", page(Section::Tasks, list))
        .route("/tasks/{id}", page(Section::Tasks, show))
        .route("/do/task", call::<CreateTask>(|task| Next::go(task_link(&task.id))))
        .route("/do/cancel", call::<CancelTask>(|_| Next::say("Cancelled")))
        .route("/do/retry", call::<RetryTask>(|task| Next::go(place_of(&task))))
}

async fn list(visit: Visit, filter: ListTasks) -> Result<Page> {
    let filter = ListTasks { limit: Some(PAGE), ..filter };
    let tasks = visit.call(filter.clone()).await?;
    let days = visit.if_allowed(GetStats { days: Some(14) }).await?;
    let days = days.filter(|days| days.iter().any(|day| day.tasks > 0));
    let agents = visit.if_allowed(ListAgents::default()).await?.unwrap_or_default();
    let content = html! {
        (heading("Tasks", "All that was asked, and what became of it.", creation(&agents)))
        @if let Some(days) = days { .pair { (chart::scores(&days)) (chart::cost(&days)) } }
        form #filters.filters role="search" {
            @if let Some(name) = &filter.conversation { (form::hidden("conversation", name)) }
            (form::search("text", "Search titles", filter.text.as_deref()))
            (form::choice("status", "Any status", &STATUSES, filter.status))
            (form::choice("outcome", "Any outcome", &Outcome::ALL, filter.outcome))
            @if !agents.is_empty() {
                select name="assignee" aria-label="Agent" {
                    option value="" { "Any agent" }
                    @for it in &agents {
                        option selected[filter.assignee.as_ref() == Some(&it.name)] { (it.name) }
                    }
                }
            }
            (form::check("With gaps", "gaps", filter.gaps))
        }
        @if let Some(last) = tasks.last() {
            (table(["Task", "State", "Score", "Asked", ""], html! {
                @for task in &tasks { (row(&visit, task)) }
            }))
            @if tasks.len() == PAGE {
                (older(&ListTasks { cursor: Some(last.id.clone()), ..filter.clone() }))
            }
        } @else {
            (empty(Icon::List, "No tasks here", html! {
                a href="/" { "Ask something" } ", make a new task, or widen the filters."
            }))
        }
    };
    Ok(Page::new("Tasks", content))
}

fn creation(agents: &[Agent]) -> Markup {
    let fields = html! {
        (form::field("Title", "", html! {
            input name="title" required maxlength=(CreateTask::TITLE) autocomplete="off";
        }))
        (form::field("Description", "Optional. If there is one, it is what is asked.", html! {
            textarea name="description" rows="3" {}
        }))
        .pair {
            (form::field("Priority", "", html! {
                select name="priority" {
                    option value="low" { "Low" } option value="medium" selected { "Medium" } option
                        value="high" { "High" }
                }
            }))
            (form::field("Done by", "", html! {
                select name="assignee" {
                    option value="" { "This node" }
                    @for it in agents.iter().filter(|it| it.status != AgentStatus::Revoked) {
                        option { (it.name) }
                    }
                }
            }))
        }
        (form::submit("Create"))
    };
    form::dialog(Weight::Main, "New task", "New task", "/do/task", fields)
}

fn row(visit: &Visit, task: &Task) -> Markup {
    let chosen = task.resolution.as_ref().map(|it| it.chosen.join(", "));
    let id = [("id", &*task.id)];
    html! {
        tr id={ "task-" (task.id) } {
            td.main {
                a href=(task_link(&task.id)) { (task.title) }
                small { (task.assignee.clone().or(chosen).unwrap_or_default()) }
            }
            td { (standing(task)) }
            td {
                @if !task.gate.reasons.is_empty() || task.answer.is_some() {
                    (score(task.stop_score))
                }
            }
            td.muted { (when(task.created_at)) }
            td.end {
                @if task.outcome.is_none() && visit.can::<CancelTask>() {
                    (form::button("/do/cancel", "Cancel", &id))
                }
                @if task.status == Status::Failed && visit.can::<RetryTask>() {
                    (form::button("/do/retry", "Retry", &id))
                }
            }
        }
    }
}

async fn show(visit: Visit, GetTask { id, .. }: GetTask) -> Result<Page> {
    let turn = Turn::read(&visit, visit.call(GetTask { id, wait: false }).await?).await?;
    let Turn { task, steps, .. } = &turn;
    let audit = html! {
        @if visit.can::<ListAudit>() {
            a.button href=(link("/audit", [("task", &task.id)])) { (Icon::Scroll) "Audit trail" }
        }
    };
    let content = html! {
        (back("/tasks", "Tasks"))
        (heading(html! {
            (task.title) " " (standing(task))
        }, task.description.as_deref().unwrap_or_default(), audit))
        .columns {
            .stack {
                .card.alone { (turn.reply(&visit, &[])) }
                @if !steps.evidence.is_empty() {
                    section { h2 { "All that it read" } div { (passages(&traced(task, &steps.evidence), 0)) } }
                }
            }
            dl.card.facts {
                (fact("Asked by", &steps.by))
                (fact("Asked", moment(task.created_at)))
                (fact("Changed", moment(task.updated_at)))
                (fact("Priority", word(&task.priority)))
                @if let Some(name) = &task.assignee { (fact("Assignee", name)) }
                @if let Some(name) = &task.worker { (fact("Worker", name)) }
                @if let Some(name) = &task.conversation {
                    (fact("Conversation", html! {
                        a href=(link("/", [("conversation", name)])) { "Open it" }
                    }))
                }
                @for model in &task.usage.models { (fact("Model", model)) }
                @if task.usage.steps > 0 { (fact("Took", count(task.usage.steps, "turn"))) }
                (fact("Id", html! { code.digest { (task.id) } }))
            }
        }
    };
    Ok(Page::new(&task.title, content))
}
