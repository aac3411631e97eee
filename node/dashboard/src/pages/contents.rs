//! A file of a bundle, opened at a passage; and what changed between two releases.

use api::{
    bundles::{Change, Permissions},
    contents::{Diff, Difference, FileDifference, ReadFile},
};
use axum::Router;
use maud::{Markup, html};
use serde::Deserialize;

use super::{bundle::advice, consent::permissions};
use crate::{
    handler::page,
    view::{Page, Section, Tone, back, badge, bundle_link, count, exact, heading, notice, word},
    visit::{Result, Site, Visit},
};

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/bundles/file", page(Section::Bundles, file))
        .route("/bundles/diff", page(Section::Bundles, diff))
}

#[derive(Deserialize)]
struct Place {
    #[serde(rename = "ref")]
    reference: String,
    path: String,
    #[serde(default)]
    from: usize,
    #[serde(default)]
    to: usize,
}

async fn file(visit: Visit, Place { reference, path, from, to }: Place) -> Result<Page> {
    let call = ReadFile { reference: reference.clone(), path: path.clone(), project: None };
    let file = visit.call(call).await?;
    let about = match from {
        0 => count(file.text.lines().count(), "line"),
        _ => format!("Lines {from} to {to} are the passage."),
    };
    let content = html! {
        (back(&bundle_link(&reference), &reference))
        (heading(exact(&path), about, html! {}))
        ol.card.source {
            @for (line, number) in file.text.lines().zip(1..) {
                li.cited[(from..=to).contains(&number)] id=[(number == from).then_some("passage")] {
                    (exact(line))
                }
            }
        }
    };
    Ok(Page::new(&path, content).still())
}

async fn diff(visit: Visit, call: Diff) -> Result<Page> {
    let Difference { from, to, added, dropped, complete, files, findings } =
        visit.call(call).await?;
    let (name, none) = (format!("{}/{}", to.publisher, to.id), Permissions::default());
    let title = format!("Changes from {} to {}", from.version, to.version);
    let content = html! {
        (back(&bundle_link(&name), &name))
        (heading(&title, format!("{} changed", count(files.len(), "file")), html! {}))
        @if added != none {
            (notice(Tone::Warn, html! { "It now also asks for " (permissions(&added)) }))
        }
        @if dropped != none {
            (notice(Tone::Good, html! { "It no longer asks for " (permissions(&dropped)) }))
        }
        @if !complete {
            (notice(
                Tone::Plain,
                "One of the two is not fetched, so only their manifests are compared.",
            ))
        }
        (advice(&findings))
        @for (at, file) in files.iter().enumerate() { (patch(file, at < 20)) }
    };
    Ok(Page::new(&title, content).still())
}

fn patch(file: &FileDifference, is_open: bool) -> Markup {
    let tone = match file.change {
        Change::New => Tone::Good,
        Change::Gone => Tone::Bad,
        _ => Tone::Plain,
    };
    html! {
        details.card.flush.line open[is_open] {
            summary {
                span.name { (exact(&file.path)) }
                @if file.executable == Some(true) { (badge(Tone::Warn, "Now executable")) }
                (badge(tone, word(&file.change)))
            }
            .patch {
                @for line in file.patch.as_deref().unwrap_or("It is not text, or too large to show.").lines() {
                    @match line.chars().next() {
                        Some('+') => ins { (exact(line)) },
                        Some('-') => del { (exact(line)) },
                        first => div.muted[first != Some(' ')] { (exact(line)) },
                    }
                }
            }
        }
    }
}
