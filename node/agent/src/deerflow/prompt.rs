//! The messages that a run starts with.

use models::chat::{Message, Tool};
use serde_json::{Value, json};

use super::{Engagement, TOOL};
use crate::model::{Opening, section};

/// Starts the ids of the conversation's earlier messages, which DeerFlow sends back with the new.
pub(super) const EARLIER: &str = "earlier-";

const DONE: &str = "You began this task before, and were interrupted. These calls were made, so \
    do not make them again. Go on from their results.";

impl Engagement {
    /// The conversation so far, and then the task under its skill. `done` are the results of the
    /// calls that earlier runs made.
    pub(super) fn messages(&self, opening: &Opening, done: &[Message]) -> Vec<Value> {
        let Opening { system, history, intent, tools, .. } = opening;
        let earlier = history.iter().enumerate().filter_map(|(at, message)| {
            let (role, text) = match message {
                Message::User(text) => ("user", text),
                Message::Model(turn) => ("assistant", &turn.text),
                Message::Result { .. } => return None,
            };
            Some(json!({"id": format!("{EARLIER}{at}"), "role": role, "content": text}))
        });
        let [tools, done] = [section("tools", &listed(tools)), section("done", &results(done))];
        let task = format!("/{} {system}\n\n{tools}{intent}\n\n{done}", self.skill);
        earlier.chain([json!({"role": "user", "content": task.trim_end()})]).collect()
    }
}

fn listed(tools: &[Tool]) -> String {
    let line = |Tool { name, description, schema }: &Tool| {
        format!("- {name}: {description} Its arguments: {schema}\n")
    };
    let lines: String = tools.iter().map(line).collect();
    format!("Call these through `{TOOL}`. Use no other tool, or your answer is held.\n{lines}")
}

fn results(done: &[Message]) -> String {
    let result = |message: &Message| match message {
        Message::Result { call, text } => {
            Some(format!("\n\n{} {}\n<gave>\n{text}\n</gave>", call.tool, call.arguments))
        }
        _ => None,
    };
    let results: String = done.iter().filter_map(result).collect();
    if results.is_empty() { results } else { [DONE, &results].concat() }
}
