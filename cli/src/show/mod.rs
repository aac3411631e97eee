//! Replies as text for people.

mod bundles;
mod channels;
mod config;
mod contents;
mod doctor;
mod factory;
mod friends;
mod installs;
mod nodes;
mod tasks;
mod users;

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use serde::Serialize;

pub(crate) use self::{
    bundles::*, channels::*, config::*, contents::*, doctor::*, factory::*, friends::*,
    installs::*, nodes::*, tasks::*, users::*,
};

/// Columns under a header. On a terminal, the last one is cut to fit.
fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        return String::new();
    }
    let rows: Vec<_> =
        [header.map(|title| style(title).dim().to_string())].into_iter().chain(rows).collect();
    let width = |column: usize| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or_default()
    };
    let widths: Vec<_> = (0..N - 1).map(width).collect();
    let used: usize = widths.iter().map(|width| width + 2).sum();
    let room = Term::stdout()
        .size_checked()
        .map_or(100, |(_, columns)| usize::from(columns).saturating_sub(used).max(20));
    let line = |row: &[String; N]| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| pad_str(cell, width + 2, Alignment::Left, None));
        let text: String = padded.chain([truncate_str(&row[N - 1], room, "…")]).collect();
        text.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Labelled lines. One with no value is left out.
fn fields<const N: usize>(fields: [(&str, String); N]) -> String {
    let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    given
        .map(|(label, value)| format!("  {}  {value}\n", style(format!("{label:width$}")).dim()))
        .collect()
}

/// Someone else's text on one line, so that it can't pose as lines of ours.
pub(crate) fn line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn indent(text: &str, by: usize) -> String {
    text.lines().map(|line| format!("{:by$}{line}", "").trim_end().to_owned() + "\n").collect()
}

pub(crate) fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// A variant, in the word that the JSON has for it.
pub(crate) fn word(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

fn moment(time: jiff::Timestamp) -> String {
    time.strftime("%F %T UTC").to_string()
}
