//! Noticing that a model goes round in circles: the same calls, with the same results.

use models::chat::Call;
use protocol::Digest;
use serde_json::Value;

use crate::tools::PROCESS;

/// How often a circle may be gone round. A job may well be silent for a while.
const ROUNDS: usize = 3;
const POLLS: usize = 6;
const LONGEST_CIRCLE: usize = 4;
/// A model that is refused this often in a row will not find another way.
const WARNINGS: u32 = 2;

/// The calls of one step, each with its result.
#[derive(Default)]
pub(crate) struct Loops {
    made: Vec<[Digest; 2]>,
    warnings: u32,
}

impl Loops {
    /// What to tell the model in place of making `call`. An error names the loop that ends the task.
    pub(super) fn refusal(&mut self, call: &Call) -> Result<Option<String>, String> {
        let Some(kind) = self.kind(call) else {
            self.warnings = 0;
            return Ok(None);
        };
        self.warnings += 1;
        let found = format!("{kind}, with `{}`", call.tool);
        match self.warnings > WARNINGS {
            true => Err(found),
            false => Ok(Some(format!(
                "you are in a loop ({found}): the result has not changed. Try another way, or answer with what you have"
            ))),
        }
    }

    pub(super) fn note(&mut self, call: &Call, result: &str) {
        self.made.push([identity(call), Digest::of(result.as_bytes())]);
    }

    fn kind(&self, call: &Call) -> Option<&'static str> {
        let (is_poll, call) = (call.tool == PROCESS, identity(call));
        let length = (1..=LONGEST_CIRCLE).find(|length| {
            let rounds = if is_poll { POLLS } else { ROUNDS };
            let Some(start) = self.made.len().checked_sub(length * rounds) else { return false };
            let recent = &self.made[start..];
            recent[0][0] == call && recent[*length..] == recent[..recent.len() - length]
        })?;
        Some(match length {
            1 if is_poll => "knownPollNoProgress",
            2 => "pingPong",
            _ => "genericRepeat",
        })
    }
}

/// Spaces and the order of the arguments make no other call.
fn identity(Call { tool, arguments, .. }: &Call) -> Digest {
    let mut arguments = serde_json::from_str(arguments).unwrap_or(Value::from(arguments.as_str()));
    arguments.sort_all_objects();
    Digest::of(format!("{tool} {arguments}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a call and its result. It gives the loop that the call `next` would go on with.
    fn after(made: &str, next: &str) -> Option<&'static str> {
        let call =
            |tool: &str| Call { id: String::new(), tool: tool.into(), arguments: "{}".into() };
        let mut loops = Loops::default();
        for (tool, result) in made.split_whitespace().filter_map(|it| it.split_once('=')) {
            loops.note(&call(tool), result);
        }
        loops.kind(&call(next))
    }

    #[test]
    fn each_kind_of_loop_is_named() {
        assert_eq!(after("b=0 a=1 a=1 a=1", "a"), Some("genericRepeat"));
        assert_eq!(after(&"a=1 b=2 c=3 ".repeat(3), "a"), Some("genericRepeat"));
        assert_eq!(after(&"a=1 b=2 ".repeat(3), "a"), Some("pingPong"));
        assert_eq!(after(&"process=1 ".repeat(6), "process"), Some("knownPollNoProgress"));
    }

    #[test]
    fn progress_is_no_loop() {
        assert_eq!(after("a=1 a=1 a=1", "b"), None);
        assert_eq!(after(&"process=1 ".repeat(5), "process"), None);
        let polls: String = (0..30).map(|it| format!("process={it} ")).collect();
        assert_eq!(after(&polls, "process"), None);
        assert_eq!(after("test=no edit1=ok test=no edit2=ok test=no edit3=ok", "test"), None);
    }
}
