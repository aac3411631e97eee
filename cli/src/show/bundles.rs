//! Bundles, offers, passages and resolutions.

use std::collections::BTreeSet;

use api::{
    bundles::{Bundle, Change, Offer, Permissions, Reach, Shown, State},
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
            Some(standing(it))
                .filter(|it| !it.is_empty())
                .map(|it| format!("[{it}] "))
                .unwrap_or_default()
                + &line(about),
        ]
    };
    table(["REF", "VERSION", "STATE", "AUDIENCE", "TPS", "DESCRIPTION"], bundles.iter().map(row))
}

/// What a command did to a bundle.
pub(crate) fn done(verb: &str, bundle: &Bundle) -> String {
    let audience = match bundle.audience {
        Audience::Owner => "you alone",
        Audience::Circle(circle) => &format!("the circle {circle}"),
        Audience::Friends => "your friends",
        Audience::Public => "the public",
    };
    let rest = match bundle.reach {
        Some(Reach { friends: 0, .. }) => {
            format!(" for {audience}; there is nobody to tell yet")
        }
        Some(Reach { reached, friends }) => {
            let later =
                if reached < friends { ", and the rest hear of it when they connect" } else { "" };
            format!(
                " for {audience}; reached {reached} of {}{later}",
                count(friends as u64, "friend", "friends")
            )
        }
        None if bundle.change.is_some() => format!(" for {audience}"),
        None => {
            format!(": {}{}", size(bundle), if bundle.followed { "; it is followed" } else { "" })
        }
    };
    format!("{} {} {}{rest}", style(verb).green(), style(&bundle.reference).bold(), bundle.version)
}

pub(crate) fn published(bundles: &[Bundle]) -> String {
    let unchanged = bundles.iter().filter(|it| it.change == Some(Change::Unchanged)).count() as u64;
    let lines = bundles.iter().filter_map(|bundle| match bundle.change {
        Some(Change::Gone) => Some(format!(
            "{} {} {}",
            style("gone").yellow(),
            style(&bundle.reference).bold(),
            bundle.version
        )),
        Some(Change::Unchanged) => (bundles.len() == 1).then(|| done("unchanged", bundle)),
        _ => Some(done("published", bundle)),
    });
    let skipped = (unchanged > 0 && bundles.len() > 1)
        .then(|| format!("skipped {}", count(unchanged, "unchanged bundle", "unchanged bundles")));
    lines.chain(skipped).map(|line| line + "\n").collect()
}

pub(crate) fn details(
    Shown { bundle, trust, capabilities, workflows, releases, contents, findings, .. }: &Shown,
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
        ("open to", super::open_to(bundle).unwrap_or_default().into()),
        ("size", size(bundle)),
        ("asks for", permissions(&bundle.permissions).unwrap_or(NOTHING.into())),
        ("TPS", format!("{:.2}", bundle.tps)),
        ("status", standing(bundle)),
        ("topics", line(&topics)),
        ("workflows", line(&workflows.join(", "))),
        ("releases", releases.collect::<Vec<_>>().join(", ")),
    ]);
    format!(
        "{} {}\n{facts}{}{}",
        style(&bundle.reference).bold(),
        bundle.version,
        super::files(contents),
        super::findings(findings)
    )
}

/// What the owner is asked to consent to.
pub(crate) fn offers(offers: &[Offer]) -> String {
    let row = |Offer { bundle, replaces, added, .. }: &Offer| {
        let more = permissions(added).map(|more| format!(" (new: {more})")).unwrap_or_default();
        let replaces = replaces.as_ref().map(|old| format!(" (from {old})")).unwrap_or_default();
        let asks = permissions(&bundle.permissions).unwrap_or("nothing".into()) + &more;
        [
            bundle.reference.clone(),
            format!("{}{replaces}", bundle.version),
            bundle.digest.to_string()[..19].into(),
            size(bundle),
            asks,
            super::open_to(bundle).map(|whom| format!("opens to {whom}")).unwrap_or_default(),
        ]
    };
    let publishers: BTreeSet<_> = offers
        .iter()
        .map(|it| format!("publisher: {}, {}\n", it.trust, it.bundle.public_key))
        .collect();
    let shown = match offers {
        [] => return String::new(),
        [one] => offer(one),
        many => {
            table(["REF", "VERSION", "DIGEST", "SIZE", "ASKS FOR", ""], many.iter().map(row))
                + &String::from_iter(publishers)
        }
    };
    let seeding = offers.iter().any(|it| it.seeds).then_some(
        "This node passes a bundle on to others in its audience, unless it is fetched with --no-seed.\n",
    );
    shown
        + seeding.unwrap_or_default()
        + "This node runs a bundle's commands in its sandbox. Another agent that you install it for as a skill\nruns it outside our sandbox, with that agent's rights."
}

fn offer(Offer { bundle, trust, replaces, added, .. }: &Offer) -> String {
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
        ("opens to", super::open_to(bundle).unwrap_or_default().into()),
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
    Resolution { decision, intent, chosen, candidates, source, .. }: &Resolution,
) -> String {
    let chosen = chosen.join(", ");
    let verdict = match decision {
        Decision::Use => format!("{chosen} is installed and covers that"),
        Decision::Fetch => format!("{chosen} is announced and covers that; it needs your consent"),
        Decision::Fuse => format!("{chosen} each cover a part of that"),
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
    let intent = fields([
        ("language", intent.language.clone()),
        ("keywords", line(&intent.keywords.join(", "))),
        ("domains", line(&intent.domains.join(", "))),
        ("tools", line(&intent.tools.join(", "))),
    ]);
    format!("{}: {verdict}\n{intent}\n{candidates}", style(word(decision)).bold()).trim_end().into()
}

/// Its status, whether it is stale, and the owner's rating.
fn standing(Bundle { status, stale, rating, .. }: &Bundle) -> String {
    let parts = [
        status.as_ref().map(word),
        stale.then(|| "stale".into()),
        rating.map(|it| format!("rated {it}/5")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

const NOTHING: &str = "no tools or hosts, and has no scripts";

pub(super) fn permissions(permissions: &Permissions) -> Option<String> {
    Some(line(&permissions.to_string())).filter(|all| !all.is_empty())
}

fn size(bundle: &Bundle) -> String {
    format!("{}, {}", count(bundle.files, "file", "files"), HumanBytes(bundle.size))
}

fn state(state: State) -> String {
    let text = style(word(&state));
    match state {
        State::Installed => text.green(),
        State::Announced => text.yellow(),
        State::Mirrored => text.cyan(),
        State::Revoked => text.red(),
    }
    .to_string()
}
