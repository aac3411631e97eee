//! A reply while it arrives.

use serde_json::Value;

use super::{Call, ModelSettings, Turn, error::Fault};

const BYTES_A_TOKEN: usize = 4;
/// A server with no parser for a model's thinking sends it as text, between such tags.
const THINK: &str = "<think>";

#[derive(Default)]
pub(super) struct Draft {
    pub turn: Turn,
    /// Set once the provider has said that the reply is over, and why.
    pub ending: Option<Ending>,
    /// Input tokens that went into the provider's cache.
    pub written: u64,
    /// The provider's number for each call, by which its later pieces name it.
    indexes: Vec<Option<u64>>,
    /// The start of the text, for as long as it is a thought or may be one.
    opening: String,
}

pub(super) enum Ending {
    Whole,
    AtTheLimit,
    Failed(Fault),
}

impl Draft {
    pub(super) fn say(&mut self, text: &Value) {
        if !self.turn.text.is_empty() {
            return self.turn.text.extend(text.as_str());
        }
        self.opening.extend(text.as_str());
        let opening = self.opening.trim_start();
        match opening.strip_prefix(THINK).map(|it| it.split_once("</think>")) {
            Some(Some((_, said))) => self.turn.text = said.trim_start().into(),
            None if !THINK.starts_with(opening) => self.turn.text.clone_from(&self.opening),
            _ => {}
        }
    }

    /// Adds a call, or a piece of the last one with that `index`.
    pub(super) fn call(&mut self, index: Option<u64>, id: &Value, tool: &Value, arguments: &Value) {
        let (id, tool) = (id.as_str().unwrap_or_default(), tool.as_str().unwrap_or_default());
        let calls = &mut self.turn.calls;
        // Some servers give every call the same index, or none. Some repeat the name in each piece.
        let is_continued = |at: &usize| tool.is_empty() || !id.is_empty() && calls[*at].id == id;
        let at = self.indexes.iter().rposition(|it| *it == index).filter(is_continued);
        let at = at.unwrap_or_else(|| {
            self.indexes.push(index);
            calls.push(Call { id: id.into(), tool: tool.into(), arguments: String::new() });
            calls.len() - 1
        });
        match arguments {
            Value::Null => {}
            Value::String(piece) => calls[at].arguments += piece,
            whole => calls[at].arguments = whole.to_string(),
        }
    }

    /// `sent` is the length of the request, for a server that does not count tokens.
    pub(super) fn finish(self, model: &ModelSettings, sent: usize) -> Result<Turn, Fault> {
        let mut turn = Turn { model: model.name(), ..self.turn };
        turn.cut_short = match self.ending {
            Some(Ending::Whole) => false,
            Some(Ending::AtTheLimit) => true,
            Some(Ending::Failed(fault)) => return Err(fault),
            None => return Err(Fault::Broken("the stream ended early".into())),
        };
        if turn.text.trim().is_empty() && turn.calls.is_empty() {
            let empty = Fault::Broken("it was empty".into());
            return Err(if turn.cut_short { Fault::Speechless } else { empty });
        }
        for at in 0..turn.calls.len() {
            let (before, [call, ..]) = turn.calls.split_at_mut(at) else { break };
            if call.id.is_empty() || before.iter().any(|it| it.id == call.id) {
                call.id = format!("c{:08x}", fastrand::u32(..));
            }
            if call.arguments.is_empty() && !turn.cut_short {
                call.arguments = "{}".into();
            }
        }

        let usage = &mut turn.usage;
        if usage.input == 0 && usage.output == 0 {
            let calls = turn.calls.iter().map(|it| it.tool.len() + it.arguments.len());
            let said = turn.text.len() + calls.sum::<usize>();
            [usage.input, usage.output] = [sent, said].map(|it| it.div_ceil(BYTES_A_TOKEN) as u64);
        }
        usage.cost = usage.cost.or(model.price.map(|price| price.of(usage, self.written)));
        Ok(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thought_that_opens_the_text_is_left_out_however_it_is_cut() {
        for (sent, said) in
            [("\n<think>Hm.</think>\n\nYes <think>", "Yes <think>"), ("<b>Yes", "<b>Yes")]
        {
            let mut draft = Draft::default();
            sent.chars().for_each(|letter| draft.say(&letter.to_string().into()));
            assert_eq!(draft.turn.text, said);
        }
    }
}
