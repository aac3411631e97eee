//! Consent: what the owner is shown, and the fetch of exactly that.

use api::{
    Kind,
    bundles::{Fetch, Offer, Permissions},
    tasks::RetryTask,
};
use axum::Router;
use maud::{Markup, html};
use protocol::Openness;
use serde::Deserialize;

use super::ask::place_of;
use crate::{
    handler::{Next, change},
    view::{Tone, badge, count, exact, fact, form, link, notice, size},
    visit::{Result, Site, Visit},
};

pub(super) fn routes() -> Router<Site> {
    Router::new().route("/do/offer", change(offer)).route("/do/consent", change(consent))
}

/// Asks for a bundle without consenting, which brings its offer.
async fn offer(visit: Visit, Fetch { refs, .. }: Fetch) -> Result<Next> {
    match visit.call(Fetch { refs, ..Fetch::default() }).await {
        Ok(_) => Ok(Next::say("Installed")),
        Err(error) if error.kind() == Kind::NeedsConsent => {
            let screens = html! { @for it in &error.details.offers { (screen(it, None)) } };
            Ok(Next::show("Fetch this bundle?", screens))
        }
        Err(error) => Err(error),
    }
}

#[derive(Deserialize)]
struct Consented {
    #[serde(rename = "ref")]
    reference: String,
    consent: String,
    #[serde(default)]
    follow: bool,
    #[serde(default)]
    seed: bool,
    /// The task whose intent is asked again.
    task: Option<String>,
}

async fn consent(visit: Visit, form: Consented) -> Result<Next> {
    let Consented { reference, consent, follow, seed, task } = form;
    let (refs, consents) = (vec![reference.clone()], vec![consent]);
    visit.call(Fetch { refs, consents, follow, seed: Some(seed), ..Fetch::default() }).await?;
    let Some(id) = task else { return Ok(Next::say(format!("Installed {reference}"))) };
    let again = RetryTask { id, bundle: Some(reference), wait: false };
    Ok(Next::go(place_of(&visit.call(again).await?)))
}

pub(super) fn screen(offer: &Offer, task: Option<&str>) -> Markup {
    let Offer { bundle, trust, replaces, added, seeds, consent } = offer;
    let pinned = format!("{}/{}@{}", bundle.publisher, bundle.id, bundle.version);
    let content = html! {
        (form::hidden("ref", &pinned))
        (form::hidden("consent", consent))
        (form::hidden("task", task.unwrap_or_default()))
        div {
            h3 {
                (bundle.publisher) "/" (bundle.id) " " span.muted {
                    (exact(&bundle.version.to_string()))
                }
            }
            p.muted { (exact(&bundle.description)) }
        }
        dl.facts {
            (fact("Publisher", exact(trust)))
            (fact("Size", format!("{}, {}", count(bundle.files, "file"), size(bundle.size))))
            (fact("Asks for", permissions(&bundle.permissions)))
            @if let Some(old) = replaces {
                @let changes = link(
                    "/bundles/diff",
                    [("ref", &format!("{}/{}@{old}", bundle.publisher, bundle.id)), ("to", &pinned)],
                );
                (fact("Replaces", html! { (old) " · " a href=(changes) { "What has changed" } }))
            }
            (fact("Digest", html! { code.digest { (bundle.digest) } }))
            (fact("Key", html! { code.digest { (bundle.public_key) } }))
        }
        @if *added != Permissions::default() {
            (notice(Tone::Warn, html! {
                "It asks for more than the version you have: " (permissions(added))
            }))
        }
        @if bundle.open_to > Openness::Owner {
            (notice(Tone::Warn, html! {
                "Once it is fetched, this node's users "
                @if bundle.open_to == Openness::Public { "and demo users " }
                "can read and ask it. Its page lets you close it to them."
            }))
        }
        div {
            (form::check("Pass it on to others in its audience", "seed", *seeds))
            (form::check(
                "Also fetch later releases that ask for nothing more",
                "follow",
                bundle.followed,
            ))
        }
        .actions {
            button.primary {
                @if task.is_some() { "Consent and answer" } @else { "Consent and fetch" }
            }
            small { "Nothing is fetched before. Its commands run only in the sandbox." }
        }
    };
    html! {
        .consent id={ "consent-" (bundle.digest.hex()) } { (form::post("/do/consent", content)) }
    }
}

pub(super) fn permissions(permissions: &Permissions) -> Markup {
    html! {
        span.badges {
            @for tool in &permissions.tools { (badge(Tone::Warn, html! { "tool " (exact(tool)) })) }
            @for host in &permissions.hosts { (badge(Tone::Warn, html! { "host " (exact(host)) })) }
            @if permissions.scripts { (badge(Tone::Warn, "has scripts")) }
            @if *permissions == Permissions::default() { "No tools, hosts or scripts" }
        }
    }
}
