//! Small parts that several pages have.

use api::{
    bundles::State,
    resolve::{Decision, Passage},
    tasks::{Outcome, RiskLevel, Status, Task, Verdict},
};
use maud::{Markup, Render, html};

use super::{Icon, code, exact, link, markdown, word};

/// What a colour says. Words always say it too.
#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Plain,
    Good,
    Busy,
    Warn,
    Bad,
}

impl Render for Tone {
    fn render_to(&self, class: &mut String) {
        class.push_str(["plain", "good", "busy", "warn", "bad"][*self as usize]);
    }
}

pub(crate) fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

pub(crate) fn notice(tone: Tone, content: impl Render) -> Markup {
    let icon = if matches!(tone, Tone::Good) { Icon::Check } else { Icon::Alert };
    html! { .notice.(tone) { (icon) div { (content) } } }
}

pub(crate) fn empty(icon: Icon, title: &str, advice: impl Render) -> Markup {
    html! { .empty { (icon) h2 { (title) } p { (advice) } } }
}

/// The top of a page.
pub(crate) fn heading(title: impl Render, about: impl Render, actions: Markup) -> Markup {
    html! { header.heading { div { h1 { (title) } p { (about) } } .actions { (actions) } } }
}

pub(crate) fn back(address: &str, label: &str) -> Markup {
    html! { a.back href=(address) { "← " (label) } }
}

/// The inside of a dialog.
pub(crate) fn sheet(title: &str, content: Markup) -> Markup {
    html! {
        .sheet {
            h2 { (title) }
            (content)
            button.quiet.close type="button" data-closes aria-label="Close" { (Icon::Cross) }
        }
    }
}

/// Something to hand to someone else.
pub(crate) fn copyable(label: &str, text: &str) -> Markup {
    html! {
        .copyable {
            input readonly value=(text) aria-label=(label) data-address[text.starts_with('/')];
            button type="button" data-copies { "Copy" }
        }
    }
}

pub(crate) fn table<const N: usize>(columns: [&str; N], rows: Markup) -> Markup {
    html! {
        .card.flush {
            table.rows {
                thead { tr { @for column in columns { th { (column) } } } } tbody { (rows) }
            }
        }
    }
}

pub(crate) fn fact(name: &str, value: impl Render) -> Markup {
    html! { dt { (name) } dd { (value) } }
}

pub(crate) fn state(state: State) -> Markup {
    match state {
        State::Installed => badge(Tone::Good, "Installed"),
        State::Announced => badge(Tone::Busy, "Available"),
        State::Mirrored => badge(Tone::Plain, "Mirrored"),
        State::Revoked => badge(Tone::Bad, "Revoked"),
    }
}

pub(crate) fn standing(task: &Task) -> Markup {
    match task.outcome {
        None if task.status == Status::Pending => badge(Tone::Plain, "Waiting"),
        None => badge(Tone::Busy, "Running"),
        Some(it @ Outcome::Answered) => badge(Tone::Good, word(&it)),
        Some(it @ (Outcome::Held | Outcome::NeedsConsent)) => badge(Tone::Warn, word(&it)),
        Some(it @ (Outcome::Uncovered | Outcome::Cancelled)) => badge(Tone::Plain, word(&it)),
        Some(it) => badge(Tone::Bad, word(&it)),
    }
}

pub(crate) fn score(score: u8) -> Markup {
    let level = RiskLevel::of(score);
    html! {
        span.score.(code(&level).to_lowercase()) title="The gate's score, of 100" {
            b { (score) } " " (word(&level))
        }
    }
}

/// Each thing that the gate objects to.
pub(crate) fn findings(verdict: &Verdict) -> Markup {
    html! {
        ul.findings {
            @for reason in &verdict.reasons {
                li {
                    b { (word(reason)) } " " span.muted { "+" (reason.weight()) }
                    @for it in verdict.findings.iter().filter(|it| it.reason == *reason) {
                        p { (exact(&it.why)) }
                    }
                }
            }
        }
    }
}

pub(crate) fn bundle_link(reference: &str) -> String {
    link("/bundles/show", [("ref", reference)])
}

pub(crate) fn task_link(id: &str) -> String {
    format!("/tasks/{id}")
}

/// Its document, opened at its lines. An outside agent's evidence has none.
pub(crate) fn passage_link(passage: &Passage) -> Option<String> {
    let [from, to] = passage.lines.map(|line| line.to_string());
    let fields =
        [("ref", &*passage.bundle), ("path", &passage.source), ("from", &from), ("to", &to)];
    (!passage.bundle.is_empty()).then(|| link("/bundles/file", fields) + "#passage")
}

/// A fusion that was made for one task is no bundle to open. It has each of its sources in a folder
/// of that bundle's id, so its passages lead back there.
pub(crate) fn traced(task: &Task, passages: &[Passage]) -> Vec<Passage> {
    let Some(fusion) = task.resolution.as_ref().filter(|it| it.decision == Decision::Fuse) else {
        return passages.into();
    };
    let trace = |passage: &Passage| {
        let found = passage.source.split_once('/').and_then(|(id, source)| {
            let has_id = |it: &&String| it.rsplit('/').next() == Some(id);
            Some((fusion.chosen.iter().find(has_id)?.clone(), source.into()))
        });
        let (bundle, source) = found.unwrap_or_else(|| (String::new(), passage.source.clone()));
        Passage { bundle, source, ..passage.clone() }
    };
    passages.iter().map(trace).collect()
}

/// Passages by the numbers that an answer cites them with. The first `open` are unfolded.
pub(crate) fn passages(passages: &[Passage], open: usize) -> Markup {
    html! {
        @for (at, passage) in passages.iter().enumerate() {
            details.passage open[at < open] {
                summary {
                    span.cite { (at + 1) }
                    span.name { (passage.source) }
                    span.muted { (passage.heading) }
                }
                // Its lines are often wrapped already, at another width.
                @if passage.source.ends_with(".md") {
                    (markdown::render(&passage.text, &[]))
                } @else { pre { (passage.text) } }
                @if let Some(address) = passage_link(passage) {
                    a href=(address) { "Open the document in " (passage.bundle) }
                }
            }
        }
    }
}

/// Leads to the next page of a list, whose `filter` has the cursor.
pub(crate) fn older(filter: &impl serde::Serialize) -> Markup {
    let query = serde_urlencoded::to_string(filter).unwrap_or_default();
    html! { a.button.more href={ "?" (query) } { "Older" } }
}
