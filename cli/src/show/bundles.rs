//! Bundles, offers, passages and resolutions.

use api::{
    bundles::{Bundle, Offer, Permissions, Reach, Shown, State},
    resolve::{Decision, Passage, Resolution},
};
use console::style;
use indicatif::HumanBytes;
use protocol::Audience;

use super::{count, fields, indent, line, moment, table, word};

pub(crate) fn bundles(bundles: &[Bundle]) -> String {
    let row = |it: &Bundle| {
        let about = it.revoked.as_ref().unwrap_or(&it.description);
        [
            it.reference.clone(),
            it.version.to_string(),
            state(it.state),
            it.audience.to_string(),
            format!("{:.2}", it.tps),
            line(about),
        ]
    };
    table(["REF", "VERSION", "STATE", "AUDIENCE", "TPS", "DESCRIPTION"], bundles.iter().map(row))
}

/// What a command did to a bundle.
pub(crate) fn done(verb: &str, bundle: &Bundle) -> String {
    let audience = match bundle.audience {
        Audience::Owner => "you alone",
        Audience::Friends => "your friends",
        Audience::Public => "the public",
    };
    let rest = match bundle.reach {
        Some(Reach { friends: 0, .. }) => {
            format!(" for {audience}; you have no friends to tell yet")
        }
        Some(Reach { reached, friends }) => {
            let later =
                if reached < friends { ", and the rest hear of it when they connect" } else { "" };
            format!(
                " for {audience}; reached {reached} of {}{later}",
                count(friends as u64, "friend", "friends")
            )
        }
        None if verb == "published" => format!(" for {audience}"),
        None => format!(": {}", size(bundle)),
    };
    format!("{} {} {}{rest}", style(verb).green(), style(&bundle.reference).bold(), bundle.version)
}

pub(crate) fn details(
    Shown { bundle, trust, capabilities, workflows, releases }: &Shown,
) -> String {
    const TOPICS: usize = 12;
    let more = capabilities
        .get(TOPICS..)
        .filter(|more| !more.is_empty())
        .map(|more| format!(" and {} more", more.len()));
    let topics =
        capabilities[..capabilities.len().min(TOPICS)].join("; ") + &more.unwrap_or_default();
    let releases =
        releases.iter().map(|it| format!("{} ({}, {})", it.version, word(&it.state), it.audience));
    let facts = fields([
        ("about", line(&bundle.description)),
        ("state", state(bundle.state)),
        ("reason", line(bundle.revoked.as_deref().unwrap_or_default())),
        ("publisher", trust.clone()),
        ("key", bundle.public_key.to_string()),
        ("digest", bundle.digest.to_string()),
        ("signed", moment(bundle.issued_at)),
        ("audience", bundle.audience.to_string()),
        ("size", size(bundle)),
        ("asks for", permissions(&bundle.permissions).unwrap_or(NOTHING.into())),
        ("TPS", format!("{:.2}", bundle.tps)),
        ("topics", line(&topics)),
        ("workflows", line(&workflows.join(", "))),
        ("releases", releases.collect::<Vec<_>>().join(", ")),
    ]);
    format!("{} {}\n{facts}", style(&bundle.reference).bold(), bundle.version)
}

pub(crate) fn offer(Offer { bundle, trust, replaces, added, .. }: &Offer) -> String {
    let changes = replaces.as_ref().map(|old| match permissions(added) {
        Some(more) => format!("{old}, and asks for more than that did: {more}"),
        None => format!("{old}, and asks for nothing more"),
    });
    let facts = fields([
        ("about", line(&bundle.description)),
        ("publisher", trust.clone()),
        ("key", bundle.public_key.to_string()),
        ("digest", bundle.digest.to_string()),
        ("size", size(bundle)),
        ("asks for", permissions(&bundle.permissions).unwrap_or(NOTHING.into())),
        ("replaces", changes.unwrap_or_default()),
    ]);
    format!("{} {}\n{facts}", style(&bundle.reference).bold(), bundle.version)
}

pub(crate) fn passages(passages: &[Passage]) -> String {
    const LINES: usize = 6;
    let show = |it: &Passage| {
        let mut lines = it.text.lines().filter(|line| !line.trim().is_empty());
        let start: Vec<_> = lines.by_ref().take(LINES).collect();
        let text = start.join("\n") + if lines.next().is_some() { "\n…" } else { "" };
        let about = format!("{}  {}", it.bundle, line(&it.heading));
        format!(
            "{}  {}\n{}",
            style(it.place()).bold(),
            style(about.trim_end()).dim(),
            indent(&text, 4)
        )
    };
    passages.iter().map(show).collect::<Vec<_>>().join("\n")
}

pub(crate) fn resolution(
    Resolution { decision, chosen, candidates, source, .. }: &Resolution,
) -> String {
    let chosen = chosen.join(", ");
    let verdict = match decision {
        Decision::Use => format!("{chosen} is installed and covers that"),
        Decision::Fetch => format!("{chosen} is announced and covers that; it needs your consent"),
        Decision::Build => {
            format!("{chosen}, from the documents in {}", source.as_deref().unwrap_or_default())
        }
        Decision::None => "nothing covers that".into(),
    };
    let rows = candidates.iter().map(|it| {
        [
            it.reference.clone(),
            format!("{:.2}", it.relevance),
            format!("{:.2}", it.tps),
            state(it.state),
            line(&it.why),
        ]
    });
    let candidates = table(["REF", "MATCH", "TPS", "STATE", "WHY"], rows);
    format!("{}: {verdict}\n\n{candidates}", style(word(decision)).bold()).trim_end().into()
}

const NOTHING: &str = "no tools or hosts, and has no scripts";

fn permissions(Permissions { tools, hosts, scripts }: &Permissions) -> Option<String> {
    let tools = tools.iter().map(|tool| format!("tool {}", line(tool)));
    let hosts = hosts.iter().map(|host| format!("host {}", line(host)));
    let all: Vec<_> = tools.chain(hosts).chain(scripts.then(|| "scripts".into())).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

fn size(bundle: &Bundle) -> String {
    format!("{}, {}", count(bundle.files, "file", "files"), HumanBytes(bundle.size))
}

fn state(state: State) -> String {
    let text = style(word(&state));
    match state {
        State::Installed => text.green(),
        State::Announced => text.yellow(),
        State::Revoked => text.red(),
    }
    .to_string()
}
