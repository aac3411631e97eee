//! Outside agents and workers, and what each is doing.

use api::{
    access::{CreateToken, RevokeToken, Token},
    agents::{Agent, AgentStatus, ListAgents},
    tasks::Task,
};
use axum::Router;
use jiff::Timestamp;
use maud::{Markup, html};

use super::workers;
use crate::{
    handler::{Next, Nothing, call, page},
    view::{
        Icon, Page, Section, Tone, badge, copyable, empty,
        form::{self, Weight},
        heading, link, standing, task_link, when, word,
    },
    visit::{Result, Site, Visit},
};

const TASKS: usize = 5;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/agents", page(Section::Agents, show))
        .route("/do/agent/add", call::<CreateToken>(added))
        .route("/do/agent/revoke", call::<RevokeToken>(|_| Next::say("Its token is revoked")))
        .merge(workers::routes())
}

fn added(token: Token) -> Next {
    Next::show(
        "Give this token to the agent",
        html! {
            p {
                "With it, " (token.name)
                " claims its tasks and posts their results. It is shown only now."
            }
            (copyable("Token", &token.token.unwrap_or_default()))
        },
    )
}

async fn show(visit: Visit, _: Nothing) -> Result<Page> {
    let agents = visit.call(ListAgents::default()).await?;
    let workers = workers::section(&visit).await?;
    let add = html! {
        @if visit.can::<CreateToken>() {
            (form::dialog(Weight::Main, "Add an agent", "Add an agent", "/do/agent/add", html! {
                (form::hidden("scope", "agent"))
                (form::required("Name", "name", "Tasks are assigned to it by this name."))
                (form::submit("Make its token"))
            }))
        }
    };
    let content = html! {
        (heading(
            "Agents",
            "Programs that work on tasks by their own means. Their results pass the same gate.",
            add,
        ))
        @if agents.is_empty() {
            (empty(
                Icon::Chip,
                "No outside agents",
                "Add an agent to hand some tasks to another program.",
            ))
        }
        #agents.tiles { @for agent in &agents { (tile(&visit, agent)) } }
        (workers)
    };
    Ok(Page::new("Agents", content))
}

/// When an agent or a worker was last seen, and the first of its tasks.
pub(super) fn doings(last_seen: Option<Timestamp>, tasks: &[Task]) -> Markup {
    html! {
        small {
            @if let Some(at) = last_seen { "Seen " (when(at)) } @else {
                "Not seen since the node started"
            }
        }
        @for task in tasks.iter().take(TASKS) {
            header { a href=(task_link(&task.id)) { (task.title) } (standing(task)) }
        }
    }
}

fn tile(visit: &Visit, Agent { name, status, tasks, last_seen }: &Agent) -> Markup {
    let tone = match status {
        AgentStatus::Idle => Tone::Plain,
        AgentStatus::Working => Tone::Busy,
        AgentStatus::Held => Tone::Warn,
        AgentStatus::Revoked => Tone::Bad,
    };
    html! {
        article.card.tile id={ "agent-" (name) } {
            header { h2 { (Icon::Chip) (name) } (badge(tone, word(status))) }
            (doings(*last_seen, tasks))
            @if tasks.is_empty() { p { "No task waits for it." } }
            footer {
                a href=(link("/tasks", [("assignee", name)])) { "All its tasks" }
                @if *status != AgentStatus::Revoked && visit.can::<RevokeToken>() {
                    (form::confirm("Revoke", "Revoke this agent's token?", "/do/agent/revoke", html! {
                        (form::hidden("name", name)) p {
                            "It can then claim and post nothing, and its name can't be used again."
                        }
                    }))
                }
            }
        }
    }
}
