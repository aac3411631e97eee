//! The bundles that a node has or has heard of, and a search of them.

use api::{
    bundles::{Build, Bundle, Fetch, ListBundles, State},
    resolve::{Passage, Search},
};
use axum::Router;
use maud::{Markup, html};
use protocol::Audience;
use serde::Deserialize;

use crate::{
    handler::page,
    view::{
        Icon, Page, Section, Tone, badge, bundle_link, count, empty, form, heading, link,
        passage_link, size, state,
    },
    visit::{Result, Site, Visit},
};

const PAGE: usize = 60;

pub(super) fn routes() -> Router<Site> {
    Router::new().route("/bundles", page(Section::Bundles, show))
}

#[derive(Deserialize)]
struct Filter {
    q: Option<String>,
    cursor: Option<String>,
}

async fn show(visit: Visit, Filter { q, cursor }: Filter) -> Result<Page> {
    let q = q.filter(|it| !it.trim().is_empty());
    let results = match &q {
        Some(words) => found(&visit, words).await?,
        None => all(&visit, cursor).await?,
    };
    let build = html! {
        @if visit.can::<Build>() {
            a.button.primary href="/bundles/build" { (Icon::Plus) "Build a bundle" }
        }
    };
    let content = html! {
        (heading("Bundles", "Signed know-how: yours, and what your friends have announced.", build))
        form.filters role="search" {
            (form::search("q", "Search bundles and their passages", q.as_deref()))
        }
        #results.stack { (results) }
    };
    Ok(Page::new("Bundles", content))
}

async fn all(visit: &Visit, cursor: Option<String>) -> Result<Markup> {
    let bundles =
        visit.call(ListBundles { limit: Some(PAGE), cursor, ..ListBundles::default() }).await?;
    let advice = match visit.can::<Build>() {
        true => "Build one from your documents, or add a friend who publishes some.",
        false => "Ask an admin of this node to open one to you.",
    };
    Ok(html! {
        @if bundles.is_empty() { (empty(Icon::Box, "No bundles yet", advice)) }
        .tiles { @for bundle in &bundles { (tile(visit, bundle)) } }
        @if let Some(last) = bundles.get(PAGE - 1) {
            a.button.more href=(link("/bundles", [("cursor", &last.reference)])) { "More bundles" }
        }
    })
}

async fn found(visit: &Visit, words: &str) -> Result<Markup> {
    let named = ListBundles { text: Some(words.into()), limit: Some(PAGE), ..Default::default() };
    let bundles = visit.call(named).await?;
    let search = Search { q: words.into(), bundle: None, limit: Some(15), project: None };
    let passages = visit.call(search).await?;
    Ok(html! {
        @if bundles.is_empty() && passages.is_empty() {
            (empty(
                Icon::Search,
                "Nothing matches that",
                "Try fewer or other words. Only the passages of installed bundles are searched.",
            ))
        }
        .tiles { @for bundle in &bundles { (tile(visit, bundle)) } }
        @if !passages.is_empty() { .card.flush { @for passage in &passages { (hit(passage)) } } }
    })
}

fn hit(passage: &Passage) -> Markup {
    html! {
        a.hit href=[passage_link(passage)] {
            b { @if passage.heading.is_empty() { (passage.source) } @else { (passage.heading) } }
            p.clamped { (passage.text) }
            small { (passage.bundle) " · " (passage.place()) }
        }
    }
}

fn tile(visit: &Visit, bundle: &Bundle) -> Markup {
    html! {
        article.card.tile id={ "bundle-" (bundle.reference) } {
            header {
                h2 {
                    a.whole href=(bundle_link(&bundle.reference)) { (bundle.id) }
                } (state(bundle.state))
            }
            small {
                (bundle.publisher) " · " (bundle.version) " · " (count(bundle.files, "file")) " · "
                (size(bundle.size))
            }
            p.clamped { (bundle.revoked.as_ref().unwrap_or(&bundle.description)) }
            footer {
                span.badges {
                    (audience(bundle)) @if bundle.stale {
                        (badge(Tone::Warn, "Stale"))
                    } (tps(bundle))
                }
                @if bundle.state == State::Announced && visit.can::<Fetch>() {
                    (form::button("/do/offer", "Fetch…", &[("refs", &bundle.reference)]))
                }
            }
        }
    }
}

pub(super) fn audience(bundle: &Bundle) -> Markup {
    badge(
        Tone::Plain,
        match bundle.audience {
            Audience::Owner => "Draft".into(),
            Audience::Circle(circle) => format!("Circle {circle}"),
            Audience::Friends => "Friends".into(),
            Audience::Public => "Public".into(),
        },
    )
}

pub(super) fn tps(bundle: &Bundle) -> Markup {
    html! {
        span.tps title="Temporal relevance, from freshness, use on this node, and fit with your stack" {
            progress value=(bundle.tps) aria-label="TPS" {} (format!("TPS {:.2}", bundle.tps))
        }
    }
}
