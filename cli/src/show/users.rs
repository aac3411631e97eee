//! Users and demo invites.

use api::{
    bundles::Bundle,
    demo::{DemoInvite, DemoStats},
    users::User,
};
use jiff::Timestamp;
use protocol::Openness;

use super::{fields, moment, table};

pub(crate) fn users(users: &[User]) -> String {
    let row = |it: &User| {
        let limit = it.task_limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
        let tasks = format!("{}{limit}", it.tasks_created);
        [it.name.clone(), it.role.to_string(), tasks, moment(it.created_at)]
    };
    table(["NAME", "ROLE", "TASKS", "MADE"], users.iter().map(row))
}

pub(crate) fn demo_invites(invites: &[DemoInvite]) -> String {
    let row = |it: &DemoInvite| {
        [
            it.id.clone(),
            it.fault(Timestamp::now()).unwrap_or("open").into(),
            format!("{} of {}", it.redemptions, it.max_redemptions),
            it.task_limit.to_string(),
            moment(it.expires_at),
        ]
    };
    table(["ID", "STATE", "USERS", "TASKS EACH", "EXPIRES"], invites.iter().map(row))
}

pub(crate) fn demo(stats: &DemoStats) -> String {
    fields([
        ("invites", format!("{}, {} open", stats.invites, stats.open_invites)),
        ("redemptions", stats.redemptions.to_string()),
        ("users", stats.users.to_string()),
        ("tasks", format!("{} made, {} left", stats.tasks_created, stats.tasks_left)),
    ])
}

/// Who a bundle is open to, unless it is closed.
pub(super) fn open_to(bundle: &Bundle) -> Option<&'static str> {
    match bundle.open_to {
        Openness::Owner => None,
        Openness::Users => Some("users"),
        Openness::Public => Some("users and demo users"),
    }
}

pub(crate) fn opened(bundle: &Bundle) -> String {
    match open_to(bundle) {
        Some(whom) => format!("{} is open to {whom}", bundle.reference),
        None => format!("{} is closed to users", bundle.reference),
    }
}
