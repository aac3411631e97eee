//! Ask, as a conversation.

use std::collections::{BTreeSet, HashSet};

use api::{
    bundles::{Build, Bundle, ListBundles, State},
    tasks::{CreateTask, ListTasks, Outcome, Task},
};
use axum::Router;
use maud::{Markup, html};
use serde::Deserialize;

use super::turn::Turn;
use crate::{
    handler::{Next, change, page},
    view::{Icon, Page, Section, form, link, task_link, when},
    visit::{Result, Site, Visit},
};

const TURNS: usize = 30;
const RECENT: usize = 8;
/// How the names of the dashboard's conversations start. The name of whoever talks follows.
const OURS: &str = "web/";

pub(super) fn routes() -> Router<Site> {
    Router::new().route("/", page(Section::Ask, show)).route("/do/ask", change(ask))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    intent: String,
    conversation: Option<String>,
    bundle: Option<String>,
}

async fn ask(visit: Visit, Asked { intent, conversation, bundle }: Asked) -> Result<Next> {
    let conversation = conversation.unwrap_or_else(|| {
        format!("{}{:08x}", own_prefix(&visit), uuid::Uuid::new_v4().as_fields().0)
    });
    let chosen = bundle.as_deref().unwrap_or_default();
    let place = link("/", [("conversation", &conversation), ("bundle", chosen)]);
    let conversation = Some(conversation);
    visit.call(CreateTask { conversation, bundle, ..CreateTask::asking(&intent) }).await?;
    Ok(Next::go(place))
}

fn own_prefix(visit: &Visit) -> String {
    format!("{OURS}{}/", visit.name())
}

/// Where a task is followed: in its conversation if that was started here, and else on its page.
pub(super) fn place_of(task: &Task) -> String {
    match task.conversation.as_deref().filter(|name| name.starts_with(OURS)) {
        Some(name) => link("/", [("conversation", name)]),
        None => task_link(&task.id),
    }
}

async fn show(visit: Visit, asked: Asked) -> Result<Page> {
    let mut bundles =
        visit.call(ListBundles { limit: Some(200), ..ListBundles::default() }).await?;
    let has_any = !bundles.is_empty();
    bundles.retain(|it| it.state == State::Installed);
    let (composer, prefix) = (composer(&asked, &bundles), own_prefix(&visit));
    let Some(name) = asked.conversation else {
        let own = ListTasks { mine: true, limit: Some(60), ..ListTasks::default() };
        let mut recent = visit.call(own).await?;
        let mut seen = HashSet::new();
        recent.retain(|it| {
            it.conversation.clone().is_some_and(|it| it.starts_with(&prefix) && seen.insert(it))
        });
        recent.truncate(RECENT);
        return Ok(Page::new("Ask", start(&visit, composer, has_any, &recent)));
    };

    // Anyone can give a conversation any name, and an admin sees the tasks of all.
    let (mine, conversation) = (name.starts_with(&prefix), Some(name.clone()));
    let filter = ListTasks { conversation, mine, limit: Some(TURNS), ..ListTasks::default() };
    let mut tasks = visit.call(filter).await?;
    let has_more = tasks.len() == TURNS;
    // Consent asks the intent again, and that task takes the place of the one that needed it.
    tasks.dedup_by(|older, newer| {
        older.outcome == Some(Outcome::NeedsConsent) && older.intent() == newer.intent()
    });
    let mut turns = Vec::new();
    for task in tasks.into_iter().rev() {
        turns.push(Turn::read(&visit, task).await?);
    }
    let is_own = |turn: &Turn| turn.steps.by == visit.name();
    let content = html! {
        .talk {
            header { h1 { "Conversation" } a.button href="/" { (Icon::Plus) "New" } }
            @if has_more {
                a.button.more href=(link("/tasks", [("conversation", &name)])) { "All its tasks" }
            }
            #turns role="log" data-follows {
                @for turn in &turns {
                    article.turn id={ "task-" (turn.task.id) } {
                        @if !is_own(turn) { small.asker { "Asked by " (turn.steps.by) } }
                        p.intent { (turn.task.intent()) }
                        (turn.reply(&visit, &bundles))
                    }
                }
            }
            @if turns.iter().all(is_own) { (composer) }
        }
    };
    Ok(Page::new(turns.first().map_or("Ask", |it| &it.task.title), content))
}

fn start(visit: &Visit, composer: Markup, has_bundles: bool, recent: &[Task]) -> Markup {
    html! {
        .start {
            h1 { "What do you want to know or do?" }
            p.muted {
                "Answers come from signed bundles, cite their passages, and pass the gate first."
            }
            (composer)
            @if !has_bundles && visit.can::<Build>() {
                .tiles {
                    a.card.tile href="/bundles/build" {
                        h2 { (Icon::Box) "Build your first bundle" }
                        p { "Upload documents or name a site, then ask about them." }
                    }
                    a.card.tile href="/friends" {
                        h2 { (Icon::Mesh) "Add a friend" }
                        p {
                            "What they publish appears here, and is fetched only when you consent."
                        }
                    }
                }
            } @else if !has_bundles {
                p.muted { "No bundle is open to you yet. Ask an admin of this node for one." }
            }
            @if !recent.is_empty() {
                section.recent {
                    h2 { "Recent conversations" }
                    @for task in recent {
                        a href=(place_of(task)) {
                            (Icon::Speech) span { (task.title) } (when(task.created_at))
                        }
                    }
                }
            }
        }
    }
}

fn composer(asked: &Asked, bundles: &[Bundle]) -> Markup {
    let hint =
        if asked.conversation.is_some() { "Ask something more" } else { "Ask in your own words" };
    // The chosen one may lie past the page that was read.
    let references = bundles.iter().map(|it| &it.reference).chain(&asked.bundle);
    let content = html! {
        (form::hidden("conversation", asked.conversation.as_deref().unwrap_or_default()))
        textarea name="intent" rows="1" required autofocus placeholder=(hint)
            aria-label="Your question" data-sends {}
        .actions {
            select name="bundle" aria-label="Bundle" {
                option value="" { "Best bundle for it" }
                @for it in BTreeSet::from_iter(references) {
                    option value=(it) selected[asked.bundle.as_ref() == Some(it)] { (it) }
                }
            }
            button.primary aria-label="Ask" { (Icon::Send) }
        }
    };
    html! { #composer { (form::post("/do/ask", content)) } }
}
