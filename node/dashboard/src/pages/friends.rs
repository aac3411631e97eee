//! Friends: the mesh, invites, circles and transfers.

use std::collections::BTreeMap;

use api::{
    status::{Activity, GetActivity, GetStatus},
    trust::{
        AddFriend, Block, Confirm, Friend, Invite, Invited, JoinCircle, LeaveCircle, ListFriends,
        Mirror, Presence, RemoveFriend, RenameFriend,
    },
};
use axum::Router;
use maud::{Markup, html};

use crate::{
    handler::{Next, Nothing, call, page},
    view::{
        Icon, Page, Section, Tone, badge, capitalised, copyable, empty, exact, fact,
        form::{self, Weight},
        grouped, heading, mesh, notice, size, when, word,
    },
    visit::{Result, Site, Visit},
};

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/friends", page(Section::Friends, show))
        .route("/do/friend/invite", call::<Invite>(invited))
        .route("/do/friend/add", call::<AddFriend>(|it| Next::say(format!("Added {}", it.name))))
        .route("/do/friend/confirm", call::<Confirm>(|_| Next::say("Confirmed")))
        .route("/do/friend/rename", call::<RenameFriend>(|_| Next::say("Renamed")))
        .route("/do/friend/mirror", call::<Mirror>(|_| Next::say("Saved")))
        .route("/do/friend/remove", call::<RemoveFriend>(|_| Next::say("Removed")))
        .route("/do/friend/block", call::<Block>(|_| Next::say("Blocked")))
        .route("/do/circle/join", call::<JoinCircle>(|_| Next::say("Added to the circle")))
        .route("/do/circle/leave", call::<LeaveCircle>(|_| Next::say("Taken out of the circle")))
}

fn invited(Invited { invite, reachable, .. }: Invited) -> Next {
    Next::show(
        "Send this to your friend",
        html! {
            p { "It works once, within a week. They paste it under “Add a friend”." }
            (copyable("Invite", &invite))
            @if !reachable {
                (notice(
                    Tone::Warn,
                    "This node has no public address, so the invite works only within your own \
                     network.",
                ))
            }
        },
    )
}

async fn show(visit: Visit, _: Nothing) -> Result<Page> {
    let friends = visit.call(ListFriends::default()).await?;
    let (status, activity) =
        (visit.call(GetStatus::default()).await?, visit.call(GetActivity {}).await?);
    let content = html! {
        (heading(
            "Friends",
            "The nodes that you trust. Bundles travel between you with no server.",
            ways_in(),
        ))
        div { @for warning in &status.warnings { (notice(Tone::Warn, capitalised(warning))) } }
        .columns {
            .stack {
                section {
                    h2 {
                        @if status.friends == 0 { "Your friends" }
                        @else { (status.connected) " of " (status.friends) " connected" }
                    }
                    @if friends.is_empty() {
                        (empty(
                            Icon::Mesh,
                            "No friends yet",
                            "Make an invite and send it to a colleague, or add one that you \
                             were sent.",
                        ))
                    } @else {
                        .card.flush { @for it in &friends { (friend(it)) } }
                    }
                }
                section { h2 { "Circles" } (circles(&friends)) }
                section data-busy[!activity.is_empty()] {
                    h2 { "Transfers" }
                    (jobs(&activity))
                    @if activity.is_empty() {
                        p.muted { "None is under way. A fetch shows its progress here." }
                    }
                }
            }
            section {
                h2 { "Your mesh" }
                .card { (mesh::picture(&status.name, &friends)) }
                small { "This node's id, for a friend who wants to check the key that it shows:" }
                code #own-id.digest { (status.id) }
            }
        }
    };
    Ok(Page::new("Friends", content))
}

fn ways_in() -> Markup {
    html! {
        (form::dialog(Weight::Plain, "Add a friend", "Add a friend", "/do/friend/add", html! {
            (form::required("Your name for them", "name", ""))
            (form::required(
                "Their invite",
                "contact",
                "A host name will do too. It is then pending until you confirm its key.",
            ))
            (form::submit("Add"))
        }))
        (form::dialog(Weight::Main, "Invite", "Invite a friend", "/do/friend/invite", html! {
            (form::optional("Your name for them", "name", "Optional."))
            (form::optional("Circle", "circles", "Optional. They get what you publish to it."))
            (form::submit("Make the invite"))
        }))
    }
}

fn friend(it: &Friend) -> Markup {
    let named = form::hidden("name", &it.name);
    let tone = match it.state {
        Presence::Connected => Tone::Good,
        Presence::Offline => Tone::Plain,
        Presence::Pending => Tone::Warn,
        Presence::Blocked => Tone::Bad,
    };
    html! {
        details.line id={ "friend-" (it.name) } {
            summary {
                span.name { (exact(&it.name)) }
                span.muted {
                    @if let Some(route) = it.route {
                        (word(&route)) @if let Some(ms) = it.latency_ms {
                            (format!(" · {:.0} ms", ms.ceil()))
                        }
                    } @else if let Some(at) = it.last_seen { "Seen " (when(at)) }
                }
                (badge(tone, word(&it.state)))
            }
            .stack {
                dl.facts {
                    @if let Some(id) = &it.id { (fact("Id", html! { code.digest { (id) } })) }
                    @if !it.addresses.is_empty() { (fact("Addresses", it.addresses.join(", "))) }
                    @if let Some(name) = &it.calls_itself {
                        (fact("Calls itself", html! {
                            (exact(name)) span.muted { " (which proves nothing)" }
                        }))
                    }
                    @if let Some(reason) = &it.retired { (fact("Retired its key", exact(reason))) }
                    @if it.mirrors_us { (fact("Mirror", "It holds and serves your bundles")) }
                }
                @if let Some(id) = &it.shows {
                    (notice(Tone::Warn, html! {
                        p {
                            "It shows the key " code.digest { (id) }
                            ". Check it with its owner first."
                        }
                        (form::button(
                            "/do/friend/confirm",
                            "Trust this key",
                            &[("name", &it.name), ("id", id)],
                        ))
                    }))
                }
                .actions {
                    (form::dialog(Weight::Plain, "Add to a circle", "Which circle?", "/do/circle/join", html! {
                        (form::hidden("names", &it.name))
                        (form::required("Circle", "circle", "A new name makes a new circle."))
                        (form::submit("Add"))
                    }))
                    (form::dialog(Weight::Plain, "Rename", "Rename", "/do/friend/rename", html! {
                        (named) (form::required("New name", "to", "")) (form::submit("Rename"))
                    }))
                    @let label = if it.mirror { "Stop mirroring" } else { "Mirror" };
                    (form::button(
                        "/do/friend/mirror",
                        label,
                        &[("name", &it.name), ("mirror", &(!it.mirror).to_string())],
                    ))
                    (form::confirm("Remove", "End this friendship?", "/do/friend/remove", html! {
                        (named) p { "They keep what they have fetched, and get nothing new." }
                    }))
                    (form::confirm("Block", "Block this node?", "/do/friend/block", html! {
                        (named) p {
                            "It gets not even what is public, and its bundles are not offered."
                        }
                    }))
                }
            }
        }
    }
}

fn circles(friends: &[Friend]) -> Markup {
    let mut circles = BTreeMap::<&str, Vec<&str>>::new();
    for friend in friends {
        friend.circles.iter().for_each(|it| circles.entry(it).or_default().push(&friend.name));
    }
    html! {
        @if circles.is_empty() {
            p.muted {
                "A circle is a few friends that you can publish to. Open a friend to add them \
                 to one."
            }
        } @else {
            .card.flush {
                @for (circle, members) in circles {
                    .row {
                        b.name { (circle) }
                        @for name in members {
                            form.member method="post" action="/do/circle/leave" {
                                (form::hidden("circle", circle)) (form::hidden("names", name))
                                (name)
                                button.quiet aria-label={ "Take " (name) " out of " (circle) } {
                                    (Icon::Cross)
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub(super) fn jobs(activity: &[Activity]) -> Markup {
    html! {
        @for job in activity {
            @let amount = if job.in_bytes { size } else { grouped };
            .card.job {
                span { (capitalised(&job.what)) }
                span.muted { (amount(job.done)) " of " (amount(job.total)) }
                progress value=(job.done) max=(job.total.max(1)) aria-label=(job.what) {}
            }
        }
    }
}
