//! Values, as a person reads them.

use api::Error;
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Serialize;

/// The API's name for a variant, such as `needs_consent`.
pub(crate) fn code(value: &impl Serialize) -> String {
    let value = serde_json::to_value(value).unwrap_or_default();
    value.as_str().unwrap_or_default().into()
}

/// The same as words, such as `Needs consent`.
pub(crate) fn word(value: &impl Serialize) -> String {
    capitalised(&code(value).to_lowercase().replace('_', " "))
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or_default() {
        1 => format!("1 {noun}"),
        number => format!("{} {noun}s", grouped(number)),
    }
}

pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

pub(crate) fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.1 { format!("${cost:.4}") } else { format!("${:.2}", cost.abs()) }
}

/// Such as `5 minutes ago`, or `in 6 days`.
pub(crate) fn when(at: Timestamp) -> Markup {
    let seconds = at.duration_until(Timestamp::now()).as_secs();
    let span = match seconds.unsigned_abs() + 30 {
        ..60 => None,
        span @ ..3600 => Some(count(span / 60, "minute")),
        span @ ..86_400 => Some(count(span / 3600, "hour")),
        span => Some(count((span + 43_200) / 86_400, "day")),
    };
    html! {
        time datetime=(at) {
            @match span {
                None => "just now",
                Some(span) if seconds < 0 => { "in " (span) },
                Some(span) => { (span) " ago" },
            }
        }
    }
}

/// The script turns it into the reader's own time.
pub(crate) fn moment(at: Timestamp) -> Markup {
    html! { time.exact datetime=(at) { (at.strftime("%Y-%m-%d %H:%M:%S UTC")) } }
}

/// The cause, and the hint unless that is a command for a terminal.
pub(crate) fn explain(error: &Error) -> String {
    let hint = error.details.hint.iter().filter(|hint| !hint.contains("`bundlefabric "));
    hint.fold(capitalised(&error.message), |cause, hint| format!("{cause}. {}", capitalised(hint)))
}

/// An address on this node. Fields that are empty are left out.
pub(crate) fn link<const N: usize>(path: &str, fields: [(&str, &str); N]) -> String {
    let fields = Vec::from_iter(fields.into_iter().filter(|(_, value)| !value.is_empty()));
    format!("{path}?{}", serde_urlencoded::to_string(fields).unwrap_or_default())
}
