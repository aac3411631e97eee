//! What is around every page.

use api::{
    Error,
    agents::ListAgents,
    audit::ListAudit,
    auth::{GetMe, Me},
    channels::ListChannels,
    status::GetStatus,
    tasks::ListHolds,
    trust::ListFriends,
    users::ListUsers,
};
use maud::{DOCTYPE, Markup, html};

use super::{Icon, count, empty, explain, word};
use crate::{assets, visit::Visit};

/// The entries of the navigation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Ask,
    Review,
    Bundles,
    Friends,
    Tasks,
    Agents,
    Channels,
    Audit,
    People,
    Account,
}

pub(crate) struct Page {
    title: String,
    content: Markup,
    is_live: bool,
}

impl Page {
    pub(crate) fn new(title: &str, content: Markup) -> Self {
        Self { title: title.into(), content, is_live: true }
    }

    /// For a long page that no event changes.
    pub(crate) fn still(self) -> Self {
        Self { is_live: false, ..self }
    }

    pub(crate) fn of_error(error: &Error) -> Self {
        let title = "This can't be shown";
        Self::new(
            title,
            empty(Icon::Alert, title, html! { (explain(error)) ". " a href="/" { "Go to Ask" } }),
        )
    }

    pub(crate) async fn framed(self, visit: &Visit, section: Section) -> Markup {
        // A page is worth showing even if these fail, as it may be the one that says why.
        let status = visit.call(GetStatus { brief: true }).await.unwrap_or_default();
        let me = visit.call(GetMe {}).await.ok();
        let holds = if visit.can::<ListHolds>() { status.holds } else { 0 };
        let has_channels = visit.can::<ListChannels>() && !status.channels.is_empty();
        let entries = [
            (Section::Ask, "/", "Ask", Icon::Speech, true),
            (Section::Review, "/review", "Review", Icon::Shield, visit.can::<ListHolds>()),
            (Section::Bundles, "/bundles", "Bundles", Icon::Box, true),
            (Section::Friends, "/friends", "Friends", Icon::Mesh, visit.can::<ListFriends>()),
            (Section::Tasks, "/tasks", "Tasks", Icon::List, true),
            (Section::Agents, "/agents", "Agents", Icon::Chip, visit.can::<ListAgents>()),
            (Section::Channels, "/channels", "Channels", Icon::Send, has_channels),
            (Section::Audit, "/audit", "Audit", Icon::Scroll, visit.can::<ListAudit>()),
            (Section::People, "/users", "Users", Icon::Person, visit.can::<ListUsers>()),
        ];
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            aside.side {
                a.brand href="/" {
                    img src=(assets::address("icon.svg")) alt=""; span {
                        b { "BundleFabric" } small { (status.name) }
                    }
                }
                nav aria-label="Pages" {
                    @for (it, address, label, icon, _) in entries.into_iter().filter(|it| it.4) {
                        a href=(address) aria-current=[(it == section).then_some("page")] {
                            (icon) span { (label) }
                            @if it == Section::Review && holds > 0 {
                                b.count aria-label=(count(holds, "hold")) { (holds) }
                            }
                        }
                    }
                }
                @if let Some(me) = &me { (account(me)) }
            }
            main #main tabindex="-1" data-live[self.is_live] { (self.content) }
        };
        let waiting = if holds > 0 { format!("({holds}) ") } else { String::new() };
        document(&format!("{waiting}{}", self.title), body)
    }
}

fn account(me: &Me) -> Markup {
    html! {
        .account {
            a href="/account" {
                b { (me.name.trim_start_matches("user:")) }
                small {
                    @match (me.tasks_left, me.role) {
                        (Some(left), _) => { (count(left, "task")) " left" },
                        (None, Some(role)) => (word(&role)),
                        (None, None) => "This node is yours",
                    }
                }
            }
            form method="post" action="/logout" {
                button.quiet aria-label="Sign out" title="Sign out" { (Icon::Leave) }
            }
        }
    }
}

/// The script keeps `#page` up to date, and owns what follows it.
pub(crate) fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                meta name="color-scheme" content="light dark";
                title { (title) " · BundleFabric" }
                link rel="icon" href=(assets::address("icon.svg"));
                link rel="stylesheet" href=(assets::address("style.css"));
                script type="module" src=(assets::address("script.js")) {}
            }
            body {
                #page { (body) }
                dialog #result {}
                #toasts role="status" {}
                p #offline.toast hidden { "The node does not answer. Trying again…" }
                noscript { p.toast.bad { "The dashboard needs JavaScript to change anything." } }
            }
        }
    }
}
