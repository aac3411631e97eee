//! All that the node says in a channel by itself, as Markdown.

use api::tasks::{Outcome, Task};
use serde::{Deserialize, Serialize};

use crate::Actor;

pub(super) const HELP: &str =
    "Write a question as text, and I answer from my bundles, with sources.";
pub(super) const NO_BUNDLES: &str = "This channel has no bundles to answer from here. \
    The node's owner names them under `bundles`, or for a room under `room_bundles`.";
pub(super) const FORWARDED: &str = "A forwarded message decides nothing. Write it yourself.";
pub(super) const NO_REVIEWER: &str = "Only a reviewer decides on holds, and only in a direct chat.";
pub(super) const NAME_THE_HOLD: &str = "Name the hold: `approve HOLD` or `reject HOLD`.";
pub(super) const BEHIND_A_HOLD: &str = "This waits until your earlier message has been reviewed.";
/// The most characters of a held text that are sent.
const LONGEST_HELD: usize = 8_000;

/// What is said: an answer, how a task stands, or a notice.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Word {
    /// The id of the task that it is about.
    #[serde(rename = "id")]
    pub task: Option<String>,
    pub outcome: Option<Outcome>,
    pub text: String,
}

impl Word {
    pub(super) fn notice(text: String) -> Self {
        Self { task: None, outcome: None, text }
    }

    /// Never a task's error or findings: those may name a path, another bundle, or what is held.
    pub(super) fn of(task: &Task) -> Self {
        let text = match task.outcome {
            None => "",
            Some(Outcome::Answered) => {
                let answer = task.answer.as_deref().filter(|it| !it.trim().is_empty());
                answer.unwrap_or("It is done, and there is nothing to show.")
            }
            Some(Outcome::Uncovered | Outcome::NeedsConsent) => {
                "The bundles of this channel don't answer that."
            }
            Some(Outcome::Held) => {
                "This waits for a person to review it. I'll write once they have."
            }
            Some(Outcome::Rejected) => "A reviewer has rejected this, so there is no answer.",
            Some(Outcome::Cancelled) => "This was cancelled.",
            Some(Outcome::NeedsFolder) => "That works on a folder, and a channel can't name one.",
            Some(_) => "I couldn't finish this. The node's owner can see why.",
        };
        Self { task: Some(task.id.clone()), outcome: task.outcome, text: text.into() }
    }
}

pub(super) fn unknown_sender(code: &str) -> String {
    format!("I don't know you yet. Ask my owner to pair you, with the code `{code}`.")
}

pub(super) fn unknown_room(code: &str) -> String {
    format!("I don't answer here yet. Ask my owner to pair this room, with the code `{code}`.")
}

pub(super) fn paired(reviewer: bool) -> String {
    let holds = if reviewer { " I'll also tell you of every hold." } else { "" };
    format!("You are paired, so ask away.{holds}")
}

pub(super) fn too_many(most: u32) -> String {
    format!("That is more than {most} messages in a minute. Send the rest again in a minute.")
}

pub(super) fn decided(approves: bool, hold: &str) -> String {
    format!("Hold `{hold}` is {}.", if approves { "approved" } else { "rejected" })
}

pub(super) fn no_such_hold(hold: &str) -> String {
    format!("No hold `{hold}` is waiting.")
}

/// What others wrote is in code blocks, so that none of it can pass for the node's own lines.
pub(super) fn for_reviewer(asker: &Actor, task: &Task) -> String {
    let gate = &task.gate;
    let (hold, held) = (gate.hold.as_deref().unwrap_or(""), gate.held.as_deref().unwrap_or(""));
    let reasons = Vec::from_iter(gate.reasons.iter().map(|it| format!("`{it}`"))).join(", ");
    let shown: String = held.chars().take(LONGEST_HELD).collect();
    let cut = if shown == held {
        ""
    } else {
        "That is only its start: read it all in the dashboard.\n\n"
    };
    format!(
        "**A task is held**, with a score of {}: {reasons}\n\n{}\n\nWhat is held:\n\n{}\n\n\
         {cut}Reply `approve {hold}` or `reject {hold}`, and a reason if you like.",
        gate.stop_score,
        exactly(&format!("{}: {}", asker.name(), task.title)),
        exactly(&shown),
    )
}

/// A code block that `text` can't close, with each character that would be unseen as its code.
fn exactly(text: &str) -> String {
    let reveal = |it: char| match pipeline::is_unseen(it) || it == '\r' {
        true => format!("<U+{:04X}>", u32::from(it)),
        false => it.into(),
    };
    code_block(&text.chars().map(reveal).collect::<String>())
}

/// `text` in a Markdown fence that nothing in it can close.
pub fn code_block(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_text_can_neither_leave_its_block_nor_hide_anything() {
        assert_eq!(exactly("a\n```\nb\u{202e}c"), "````\na\n```\nb<U+202E>c\n````");
    }
}
