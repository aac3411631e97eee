//! Our entry among an agent's hooks.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Value, json};

use super::Hook;
use crate::{
    Place, Revision, SettingsError,
    settings::{
        Fault,
        json::{Syntax, input, object, parse, top},
    },
};

/// Seconds that an agent waits for the hook. `gate hook` gives up and holds well before.
const TIMEOUT: u32 = 30;

impl Place {
    /// Has an agent run `gate hook` before every tool. `program` is the words before `gate`.
    pub fn add_hook(&self, hook: Hook, program: &[&str]) -> Result<Revision, SettingsError> {
        self.revise(self.hook_file(hook)?, |text| hook.add(text, &hook.command(program)))
    }

    /// Takes out what [`Self::add_hook`] wrote.
    pub fn remove_hook(&self, hook: Hook) -> Result<Revision, SettingsError> {
        self.revise(self.hook_file(hook)?, |text| hook.remove(text))
    }
}

impl Hook {
    /// What the user must do before the agent runs a hook that is new.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::ClaudeCode => "start Claude Code again; `/hooks` lists the hook",
            Self::Codex => "trust the hook with `/hooks` in Codex, which skips it until then",
            Self::Cursor => {
                "start Cursor again; it runs a project's hooks only in a trusted workspace"
            }
            Self::GeminiCli => "start Gemini CLI again; it runs hooks only in a trusted folder",
        }
    }

    fn command(self, program: &[&str]) -> String {
        let (before, after) = self.frame();
        // Gemini CLI puts in the value of a `$NAME` even between quotes.
        [before, &shell_words::join(program).replace('$', "$''"), &after].concat()
    }

    /// What stands around the program's words, and by which our entry is known.
    ///
    /// An agent runs the tool when its hook crashes or is missing, unless the exit code is 2.
    /// Cursor has `failClosed` for that. It hands over the event by adding a heredoc to the
    /// command, also to Claude Code's, and that must reach the program.
    fn frame(self) -> (&'static str, String) {
        let (before, after) = match self {
            Self::ClaudeCode => ("{ ", " || exit 2; }"),
            Self::Codex | Self::GeminiCli => ("", " || exit 2"),
            Self::Cursor => ("", ""),
        };
        (before, format!(" gate hook --agent {self}{after}"))
    }

    /// It has no matcher, so that the tools of a later version need no new entry.
    fn entry(self, command: &str) -> Value {
        match self {
            Self::ClaudeCode | Self::Codex => {
                json!({ "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT }] })
            }
            Self::Cursor => json!({ "command": command, "timeout": TIMEOUT, "failClosed": true }),
            Self::GeminiCli => json!({ "hooks": [{
                "name": "bundlefabric-gate",
                "type": "command",
                "command": command,
                "timeout": TIMEOUT * 1000,
            }]}),
        }
    }

    /// An agent skips a file that it can't parse, and our hook with it.
    fn syntax(self) -> Syntax {
        match self {
            Self::ClaudeCode | Self::Codex => Syntax::Strict,
            Self::Cursor | Self::GeminiCli => Syntax::Commented,
        }
    }

    fn add(self, text: &str, command: &str) -> Result<Option<String>, Fault> {
        // Codex skips a file that starts with a byte order mark.
        let root = parse(text.trim_start_matches('\u{feff}'), self.syntax())?;
        let top = top(&root)?;
        if self == Self::Cursor && top.get("version").is_none() {
            top.append("version", 1.into());
        }
        let name = self.event_name();
        let list = object(&top, "hooks")?.array_value_or_create(name);
        let list = list.ok_or_else(|| Fault::Shape(format!("`{name}` is not a list")))?;
        let ours = self.ours(&list);
        if ours.is_empty() {
            list.append(input(&self.entry(command)));
        }
        for old in ours.iter().filter(|old| command_of(old).as_deref() != Some(command)) {
            old.get("command").inspect(|old| old.set_value(command.into()));
        }
        Ok(Some(root.to_string()).filter(|new| new != text))
    }

    fn remove(self, text: &str) -> Result<Option<String>, Fault> {
        let root = parse(text, Syntax::Loose)?;
        let hooks = root.object_value().and_then(|top| top.object_value("hooks"));
        let Some(event) = hooks.and_then(|it| it.get(self.event_name())) else { return Ok(None) };
        let list = event.array_value().filter(|list| !self.ours(list).is_empty());
        let Some(list) = list else { return Ok(None) };
        for item in objects(&list) {
            let handlers = handlers(&item);
            match handlers.iter().filter(|it| self.is_ours(it)).collect::<Vec<_>>() {
                ours if ours.len() == handlers.len() && !ours.is_empty() => item.remove(),
                ours => ours.into_iter().for_each(|handler| handler.clone().remove()),
            }
        }
        if list.elements().is_empty() {
            event.remove();
        }
        Ok(Some(root.to_string()))
    }

    fn ours(self, list: &CstArray) -> Vec<CstObject> {
        objects(list).iter().flat_map(handlers).filter(|it| self.is_ours(it)).collect()
    }

    fn is_ours(self, handler: &CstObject) -> bool {
        command_of(handler).is_some_and(|command| command.ends_with(&self.frame().1))
    }
}

/// An item of an event's list is a group of handlers, or for Cursor one handler.
fn handlers(item: &CstObject) -> Vec<CstObject> {
    item.array_value("hooks").map_or_else(|| vec![item.clone()], |group| objects(&group))
}

fn objects(list: &CstArray) -> Vec<CstObject> {
    list.elements().iter().filter_map(|element| element.as_object()).collect()
}

fn command_of(handler: &CstObject) -> Option<String> {
    handler.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}
