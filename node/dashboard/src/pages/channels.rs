//! Channels, and the senders and rooms that wait to be paired.

use api::channels::{Channel, ChannelState, Contact, ListChannels, Pair, Unpair};
use axum::Router;
use maud::{Markup, html};

use crate::{
    handler::{Next, Nothing, call, page},
    view::{
        Icon, Page, Section, Tone, badge, capitalised, empty, exact,
        form::{self, Weight},
        heading, notice, table, when, word,
    },
    visit::{Result, Site, Visit},
};

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/channels", page(Section::Channels, show))
        .route(
            "/do/channel/pair",
            call::<Pair>(|it| Next::say(format!("The {} is paired", it.noun()))),
        )
        .route(
            "/do/channel/unpair",
            call::<Unpair>(|it| Next::say(format!("The {} is removed", it.noun()))),
        )
}

async fn show(visit: Visit, _: Nothing) -> Result<Page> {
    let channels = visit.call(ListChannels::default()).await?;
    let content = html! {
        (heading("Channels", "Where this node answers, and whom. Nobody is answered until they are paired.", html! {}))
        @if channels.is_empty() {
            (empty(Icon::Send, "No channels", "Add a chat, a broker, a tracker or a webhook under “channels” in config.yaml."))
        }
        @for it in &channels { (channel(&visit, it)) }
    };
    Ok(Page::new("Channels", content))
}

fn channel(visit: &Visit, it: &Channel) -> Markup {
    let tone = match it.state {
        ChannelState::Up => Tone::Good,
        ChannelState::Down => Tone::Bad,
        ChannelState::Off | ChannelState::Starting => Tone::Plain,
    };
    html! {
        section id={ "channel-" (it.name) } {
            h2 { (it.name) " " (badge(tone, word(&it.state))) }
            p.muted {
                (it.kind)
                @if it.state != ChannelState::Down { ": " (it.detail) }
                @if !it.bundles.is_empty() { ". It answers from " (it.bundles.join(", ")) "." }
            }
            @if it.state == ChannelState::Down { (remark(Tone::Bad, &it.detail)) }
            @for warning in &it.warnings { (remark(Tone::Warn, warning)) }
            @if !it.contacts.is_empty() {
                (table(["Who", "Code", "State", "First wrote", ""], html! {
                    @for it in &it.contacts { (contact(visit, it)) }
                }))
            }
        }
    }
}

/// The node's own words have keys and commands between backticks.
fn remark(tone: Tone, text: &str) -> Markup {
    let words = html! {
        @for (at, part) in capitalised(text).split('`').enumerate() {
            @if at % 2 == 1 { code { (part) } } @else { (part) }
        }
    };
    notice(tone, words)
}

fn contact(visit: &Visit, it: &Contact) -> Markup {
    let (named, is_paired) = (form::hidden("code", &it.code), it.paired_at.is_some());
    let (label, weight) =
        if is_paired { ("Rights", Weight::Plain) } else { ("Pair", Weight::Main) };
    let title = format!("The {} with the code {}", it.noun(), it.code);
    html! {
        tr id={ "contact-" (it.code) } {
            td.main {
                b { (exact(if it.name.is_empty() { &it.id } else { &it.name })) }
                small { (capitalised(it.noun())) " " (exact(&it.id)) }
            }
            td { code { (it.code) } }
            td { (badge(if is_paired { Tone::Good } else { Tone::Warn }, capitalised(it.standing()))) }
            td.muted { (when(it.seen_at)) }
            td.end {
                .actions {
                    @if visit.can::<Pair>() {
                        (form::dialog(weight, label, &title, "/do/channel/pair", html! {
                            (named) (rights(it)) (form::submit(if is_paired { "Save" } else { "Pair" }))
                        }))
                    }
                    (form::confirm("Remove", &title, "/do/channel/unpair", html! {
                        (named) p { "It is unknown again, and gets no answer that is still owed." }
                    }))
                }
            }
        }
    }
}

fn rights(it: &Contact) -> Markup {
    html! {
        @if it.is_room {
            p { "All who can read this room will see the answers. Name their bundles under “room_bundles” in config.yaml." }
            (form::check("Answer everyone in it, paired or not", "everyone", it.everyone))
        } @else {
            p { "Anyone can take any name, so ask them for the code that they were sent." }
            (form::check("Tell them of every hold, and let them decide", "reviewer", it.reviewer))
        }
    }
}
