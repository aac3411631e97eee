//! One bundle: its files and versions, and what can be done with it.

use std::collections::BTreeSet;

use api::{
    bundles::{Bundle, Fetch, Publish, Remove, Revoke, Show, Shown, State, Unfollow},
    contents::Advice,
    evaluate::Rate,
    trust::ListFriends,
    users::OpenBundle,
};
use axum::Router;
use maud::{Markup, html};
use protocol::{Audience, Openness};

use super::{
    bundles::{audience, tps},
    consent::permissions,
};
use crate::{
    handler::{Next, call, page},
    view::{
        Icon, Page, Section, Tone, back, bundle_link, capitalised, code, count, exact, fact,
        form::{self, Weight},
        heading, link, notice, size, state, when,
    },
    visit::{Result, Site, Visit},
};

const FILES: usize = 500;
/// Looking for hidden characters and risky scripts reads every file, on each visit.
const INSPECTED: u64 = 2 << 20;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/bundles/show", page(Section::Bundles, show))
        .route("/do/publish", call::<Publish>(|all| told("Published", all.first())))
        .route("/do/revoke", call::<Revoke>(|it| told("Revoked", Some(&it))))
        .route("/do/remove", call::<Remove>(|_| Next::say("Removed").at("/bundles")))
        .route(
            "/do/unfollow",
            call::<Unfollow>(|_| Next::say("Later releases now wait for your consent")),
        )
        .route("/do/open", call::<OpenBundle>(|_| Next::say("Saved")))
        .route("/do/rate", call::<Rate>(|it| Next::say(format!("Rated {}", it.reference))))
}

fn told(verb: &str, bundle: Option<&Bundle>) -> Next {
    Next::say(match bundle.and_then(|it| it.reach).filter(|it| it.friends > 0) {
        Some(it) => {
            format!("{verb}. It reached {} of {}.", it.reached, count(it.friends, "friend"))
        }
        None => verb.into(),
    })
}

async fn show(visit: Visit, Show { reference, .. }: Show) -> Result<Page> {
    let call = |brief| Show { reference: reference.clone(), brief, project: None };
    let mut shown = visit.call(call(true)).await?;
    if shown.bundle.size <= INSPECTED {
        shown = visit.call(call(false)).await?;
    }
    let friends = visit.if_allowed(ListFriends::default()).await?.unwrap_or_default();
    let circles = friends.into_iter().flat_map(|it| it.circles).collect();
    let Shown { bundle, trust, capabilities, workflows, contents, findings, releases, .. } = &shown;
    let content = html! {
        (back("/bundles", "Bundles"))
        (heading(html! {
            (bundle.reference) " " (state(bundle.state))
        }, exact(&bundle.description), controls(&visit, bundle, &circles)))
        @if let Some(reason) = &bundle.revoked {
            (notice(Tone::Bad, html! { "Its publisher took this release back: " (reason) }))
        }
        @for note in &bundle.notes { (notice(Tone::Plain, capitalised(note))) }
        (advice(findings))
        .columns {
            .stack {
                section { h2 { "Versions" } .card.flush { (versions(&visit, releases)) } }
                section {
                    h2 { "Files" }
                    .card.flush.files {
                        @for file in contents.iter().take(FILES) {
                            a.row href=(link(
                                "/bundles/file",
                                [("ref", &reference), ("path", &file.path)],
                            )) {
                                (Icon::File) span.name { (exact(&file.path)) }
                                span.muted {
                                    @if file.executable { "executable · " } (size(file.size))
                                }
                            }
                        }
                        @if contents.is_empty() {
                            p.row.muted { "Only its manifest is on this node." }
                        }
                        @if contents.len() > FILES {
                            p.row.muted {
                                "And " (contents.len() - FILES) " more, which search finds."
                            }
                        }
                    }
                }
            }
            section {
                h2 { "About" }
                dl.card.facts {
                    (fact("Publisher", capitalised(trust)))
                    (fact("Audience", audience(bundle)))
                    @if visit.can::<OpenBundle>() { (fact("Open to", openness(bundle))) }
                    (fact(
                        "Size",
                        format!("{}, {}", count(bundle.files, "file"), size(bundle.size)),
                    ))
                    (fact("Asks for", permissions(&bundle.permissions)))
                    (fact("Relevance", tps(bundle)))
                    @if visit.can::<Rate>() { (fact("Your rating", stars(bundle))) }
                    @if !workflows.is_empty() { (fact("Workflows", workflows.join(", "))) }
                    @if !capabilities.is_empty() {
                        (fact("Topics", html! { .clamped { (capabilities.join(", ")) } }))
                    }
                    (fact("Digest", html! { code.digest { (bundle.digest) } }))
                    (fact("Key", html! { code.digest { (bundle.public_key) } }))
                }
            }
        }
    };
    Ok(Page::new(&bundle.reference, content))
}

fn is_own(bundle: &Bundle) -> bool {
    bundle.publisher == "me"
}

fn controls(visit: &Visit, bundle: &Bundle, circles: &BTreeSet<String>) -> Markup {
    let (named, is_installed) =
        (form::hidden("ref", &bundle.reference), bundle.state == State::Installed);
    let publish = html! {
        (named)
        (form::field("Audience", "Nobody outside it gets a byte of it.", html! {
            select name="to" {
                option value="" { "As before, or else friends" }
                option value="friends" { "All your friends" }
                @for circle in circles { option value=(circle) { "The circle " (circle) } }
                option value="public" { "The public" }
            }
        }))
        (form::optional(
            "Allow a finding",
            "allow",
            "If an example is taken for a secret, enter the fingerprint that the message gives.",
        ))
        (form::submit("Sign and publish"))
    };
    html! {
        @if is_installed && visit.can::<Remove>() {
            (form::confirm("Remove", "Remove this bundle?", "/do/remove", html! {
                (named) p { "This node no longer searches or runs it. A draft is lost." }
            }))
        }
        @if bundle.followed && visit.can::<Unfollow>() {
            (form::button("/do/unfollow", "Unfollow", &[("refs", &bundle.reference)]))
        }
        @if is_installed && is_own(bundle) && visit.can::<Publish>() {
            (form::dialog(
                Weight::Plain,
                "Publish",
                "Publish this bundle",
                "/do/publish", publish,
            ))
        }
        @if is_installed {
            a.button.primary href=(link("/", [("bundle", &bundle.reference)])) {
                (Icon::Speech) "Ask it"
            }
        }
    }
}

fn openness(bundle: &Bundle) -> Markup {
    let choices = [
        (Openness::Owner, "Admins only"),
        (Openness::Users, "Users"),
        (Openness::Public, "Demo users too"),
    ];
    html! {
        form.actions method="post" action="/do/open" {
            (form::hidden("ref", &bundle.reference))
            select name="to" aria-label="Who on this node may ask it" {
                @for (it, label) in choices {
                    option value=(code(&it)) selected[it == bundle.open_to] { (label) }
                }
            }
            button { "Save" }
        }
    }
}

fn versions(visit: &Visit, releases: &[Bundle]) -> Markup {
    html! {
        @for (at, it) in releases.iter().enumerate() {
            @let digest = it.digest.to_string();
            .row id={ "release-" (it.digest.hex()) } {
                a href=(bundle_link(&it.reference)) { b { (it.version) } }
                @if it.state != State::Announced || !is_own(it) { (state(it.state)) }
                (audience(it))
                span.name.muted { (when(it.issued_at)) }
                @if let Some(before) = releases.get(at + 1) {
                    a.button href=(link(
                        "/bundles/diff",
                        [("ref", &before.reference), ("to", &it.reference)],
                    )) { "Changes" }
                }
                @if matches!(it.state, State::Announced | State::Mirrored) && !is_own(it) &&
                visit.can::<Fetch>() {
                    (form::button("/do/offer", "Fetch…", &[("refs", &it.reference)]))
                }
                @if is_own(it) && it.audience != Audience::Owner && it.revoked.is_none() &&
                visit.can::<Revoke>() {
                    (form::confirm("Revoke", &format!("Revoke {}?", it.reference), "/do/revoke",
                    html! {
                        (form::hidden("ref", &digest))
                        p {
                            "Every node that hears of it stops searching, running and serving \
                             this release. That can't be undone."
                        }
                        (form::required("Reason", "reason", "Its whole audience reads it."))
                    }))
                }
            }
        }
    }
}

pub(super) fn advice(findings: &[Advice]) -> Markup {
    html! {
        @if !findings.is_empty() {
            (notice(Tone::Warn, html! {
                b { "Worth a look before an agent reads it" }
                ul { @for it in findings.iter().take(20) { li { (exact(&it.to_string())) } } }
                @if findings.len() > 20 { "And " (findings.len() - 20) " more." }
            }))
        }
    }
}

/// The star of the present rating takes it back.
pub(super) fn stars(bundle: &Bundle) -> Markup {
    let rating = bundle.rating.unwrap_or_default();
    html! {
        form.stars method="post" action="/do/rate"
        title={ "Rate " (bundle.reference) ", on this node only" } {
            (form::hidden("ref", &bundle.reference))
            @for star in 1..=5 {
                button.quiet.on[star <= rating] name="stars"
                    value=(if star == rating { 0 } else { star })
                    aria-label={ "Rate " (star) " of 5" } aria-pressed=(star == rating) {
                        (Icon::Star)
                    }
            }
        }
    }
}
