//! Channels, and their senders and rooms.

use api::channels::{Channel, Contact};
use console::style;

use super::{count, fields, indent, line, table, word};

pub(crate) fn channels(channels: &[Channel]) -> String {
    Vec::from_iter(channels.iter().map(channel)).join("\n")
}

pub(crate) fn contact(it: &Contact) -> String {
    let name = if it.name.is_empty() { String::new() } else { format!(" ({:?})", it.name) };
    format!("the {} {}{name} of {}", it.noun(), line(&it.id), it.channel)
}

fn channel(it: &Channel) -> String {
    let owed = (it.owed > 0).then(|| count(it.owed as u64, "message", "messages"));
    let facts = fields([
        (&word(&it.state), it.detail.clone()),
        ("bundles", it.bundles.join(", ")),
        ("owes", owed.unwrap_or_default()),
        ("note", it.warnings.join("; ")),
    ]);
    let row = |it: &Contact| {
        [it.code.clone(), it.standing().into(), it.noun().into(), line(&it.id), line(&it.name)]
    };
    let contacts =
        table(["CODE", "STATE", "KIND", "ID", "CALLS ITSELF"], it.contacts.iter().map(row));
    format!("{} ({})\n{facts}{}", style(&it.name).bold(), it.kind, indent(&contacts, 2))
}
