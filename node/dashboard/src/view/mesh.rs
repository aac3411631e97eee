//! A picture of this node among its friends.

use std::f64::consts::TAU;

use api::trust::{Friend, Presence, Route};
use maud::{Markup, html};

use super::code;

/// More would overlap. The list beside the picture has all.
const SHOWN: usize = 12;
const NAME: usize = 14;

pub(crate) fn picture(me: &str, friends: &[Friend]) -> Markup {
    let mut shown = Vec::from_iter(friends.iter().filter(|it| it.state != Presence::Blocked));
    shown.sort_by_key(|it| it.state != Presence::Connected);
    let more = shown.len().saturating_sub(SHOWN);
    shown.truncate(SHOWN);
    let place = |at: usize| {
        // None is straight below, where its line would cross this node's name.
        let turn = if shown.len() % 2 == 0 { 0.5 } else { 0.0 };
        let (sine, cosine) = (TAU * (at as f64 + turn) / shown.len() as f64).sin_cos();
        ((sine * 150.0).round(), (cosine * -125.0).round())
    };
    html! {
        svg.mesh viewBox="-210 -175 420 360" role="img" aria-label="This node and its friends" {
            ellipse.orbit rx="150" ry="125" {}
            @for (at, friend) in shown.iter().enumerate() {
                @let (x, y) = place(at);
                g.(code(&friend.state)).relayed[friend.route == Some(Route::Relayed)] {
                    line x2=(x) y2=(y) {}
                    g transform={ "translate(" (x) " " (y) ")" } {
                        (node(&friend.name, 19, if y < 0.0 { -28 } else { 36 }))
                    }
                }
            }
            g.me { (node(me, 26, 43)) }
            @if more > 0 { text.label y="180" { "and " (more) " more" } }
        }
    }
}

fn node(name: &str, radius: u8, label_at: i8) -> Markup {
    html! {
        circle r=(radius) { title { (name) } }
        text.initial y="5" { (String::from_iter(name.chars().take(1)).to_uppercase()) }
        text.label y=(label_at) {
            (String::from_iter(name.chars().take(NAME))) @if name.chars().count() > NAME { "…" }
        }
    }
}
