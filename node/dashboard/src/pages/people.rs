//! Users, and the invites that make demo users.

use api::{
    demo::{CreateDemoInvite, DemoInvite, GetDemoStats, ListDemoInvites, RevokeDemoInvite},
    users::{AddUser, ListUsers, RemoveUser, Role, SetPassword, SetRole, User},
};
use axum::Router;
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use serde::Deserialize;

use super::entrance::new_password;
use crate::{
    handler::{Next, call, change, invalid, page},
    view::{
        Icon, Page, Section, Tone, badge, capitalised, copyable, count, empty,
        form::{self, Weight},
        heading, link, table, when, word,
    },
    visit::{Result, Site, Visit},
};

const PAGE: usize = 50;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/users", page(Section::People, show))
        .route(
            "/do/user/add",
            call::<AddUser>(|it| Next::say(format!("{} can now sign in", it.name))),
        )
        .route(
            "/do/user/role",
            call::<SetRole>(|it| Next::say(format!("{} is now {}", it.name, it.role))),
        )
        .route("/do/user/password", call::<SetPassword>(|_| Next::say("The password is set")))
        .route(
            "/do/user/remove",
            call::<RemoveUser>(|it| Next::say(format!("Removed {}", it.name))),
        )
        .route("/do/demo/invite", change(invite))
        .route("/do/demo/revoke", call::<RevokeDemoInvite>(|_| Next::say("The invite is revoked")))
}

#[derive(Deserialize)]
struct Terms {
    people: u32,
    tasks: u32,
    days: u16,
}

async fn invite(visit: Visit, Terms { people, tasks, days }: Terms) -> Result<Next> {
    let end = Timestamp::now().checked_add(SignedDuration::from_hours(24 * i64::from(days)));
    let expires_at = Some(end.map_err(invalid)?);
    let call =
        CreateDemoInvite { max_redemptions: Some(people), task_limit: Some(tasks), expires_at };
    let code = visit.call(call).await?.code.unwrap_or_default();
    Ok(Next::show(
        "Share this link",
        html! {
            p { "Whoever opens it chooses a name and a password. It is shown only now." }
            (copyable("Invite link", &format!("/join#{code}")))
            small { "It has the address that you use now, so they must be able to reach that." }
        },
    ))
}

async fn show(visit: Visit, ListUsers { cursor, .. }: ListUsers) -> Result<Page> {
    let mut users = visit.call(ListUsers { limit: Some(PAGE), cursor }).await?;
    let more = users.get(PAGE - 1).map(|last| link("/users", [("cursor", &last.name)]));
    users.retain(|it| it.removed_at.is_none());
    let invites = visit.call(ListDemoInvites { limit: Some(PAGE), cursor: None }).await?;
    let stats = visit.call(GetDemoStats {}).await?;
    let content = html! {
        (heading("Users", "People who sign in here. Open a bundle to them on its page.", ways_in()))
        @if users.is_empty() {
            (empty(
                Icon::Person,
                "No users yet",
                "Add a colleague, or make a demo invite for people who only want to try it.",
            ))
        } @else {
            (table(["Name", "Role", "Tasks", "Added", ""], html! {
                @for it in &users { (user(it)) }
            }))
        }
        @if let Some(address) = more { a.button.more href=(address) { "More users" } }
        section #demo {
            h2 { "Demo invites" }
            p.muted {
                "A demo user asks the bundles that are open to the public, a limited number of \
                 times, and gets no tools."
            }
            @if !invites.is_empty() {
                .figures {
                    .card { b { (stats.open_invites) } "Open invites" }
                    .card { b { (stats.redemptions) } "Redeemed" }
                    .card { b { (stats.tasks_created) } "Tasks made" }
                    .card { b { (stats.tasks_left) } "Tasks left" }
                }
                (table(["Invite", "State", "Redeemed", "Expires", ""], html! {
                    @for it in &invites { (demo_invite(it)) }
                }))
            }
        }
    };
    Ok(Page::new("Users", content))
}

fn ways_in() -> Markup {
    let number = |label, name: &str, value: u8| {
        form::field(
            label,
            "",
            html! { input type="number" name=(name) min="1" value=(value) required; },
        )
    };
    html! {
        (form::dialog(Weight::Plain, "Demo invite", "Make a demo invite", "/do/demo/invite", html! {
            (number("How many people may use it", "people", 5))
            (number("Tasks for each of them", "tasks", 10))
            (number("Days until it expires", "days", 7))
            (form::submit("Make the invite"))
        }))
        (form::dialog(Weight::Main, "Add a user", "Add a user", "/do/user/add", html! {
            (form::required("Name", "name", "")) (new_password("Password")) (roles(Role::User))
            (form::submit("Add"))
        }))
    }
}

fn roles(chosen: Role) -> Markup {
    form::field(
        "Role",
        "",
        html! {
            select name="role" {
                option value="user" { "User: asks the bundles that are open to users" }
                option value="admin" selected[chosen == Role::Admin] {
                    "Admin: also reviews, consents and changes trust"
                }
            }
        },
    )
}

fn user(it: &User) -> Markup {
    let named = form::hidden("name", &it.name);
    let tone = if it.role == Role::Admin { Tone::Busy } else { Tone::Plain };
    html! {
        tr id={ "user-" (it.id) } {
            td.main { b { (it.name) } }
            td { (badge(tone, word(&it.role))) }
            td {
                (count(it.tasks_created, "task"))
                @if let Some(limit) = it.task_limit { " of " (limit) }
            }
            td.muted { (when(it.created_at)) }
            td.end {
                .actions {
                    (form::dialog(Weight::Plain, "Role", &it.name, "/do/user/role", html! {
                        (named) (roles(it.role)) (form::submit("Save"))
                    }))
                    (form::dialog(Weight::Plain, "Password", &it.name, "/do/user/password", html! {
                        (named) (new_password("New password")) (form::submit("Save"))
                    }))
                    (form::confirm("Remove", &it.name, "/do/user/remove", html! {
                        (named) p { "Their sessions end, and the name is never given out again." }
                    }))
                }
            }
        }
    }
}

fn demo_invite(it: &DemoInvite) -> Markup {
    let fault = it.fault(Timestamp::now());
    html! {
        tr id={ "invite-" (it.id) } {
            td.main {
                b { (count(it.task_limit, "task")) " each" } small {
                    "Made by " (it.created_by) " " (when(it.created_at))
                }
            }
            td {
                (fault.map_or_else(
                    || badge(Tone::Good, "Open"),
                    |it| badge(Tone::Plain, capitalised(it)),
                ))
            }
            td { (it.redemptions) " of " (it.max_redemptions) }
            td.muted { (when(it.expires_at)) }
            td.end {
                @if it.revoked_at.is_none() {
                    (form::confirm("Revoke", "Revoke this invite?", "/do/demo/revoke", html! {
                        (form::hidden("id", &it.id)) (form::check(
                            "Also remove the users that it has made",
                            "remove_users",
                            false,
                        ))
                    }))
                }
            }
        }
    }
}
