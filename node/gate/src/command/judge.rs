//! What is known across a whole command: its findings, the files it wrote, and the work left.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::Context;
use super::parse::{excerpt, parse};
use super::places::{self, Places};
use super::rules::{self, Rule};
use super::shell::Shell;
use super::value::{Origin, UNKNOWN, Value};
use crate::{Assessment, Finding, Reason};

/// Work is counted in bytes copied; a step and a byte parsed cost more.
const MAX_WORK: usize = 32 << 20;
pub(super) const STEP: usize = 256;
const BYTE_PARSED: usize = 64;
const MAX_DEPTH: usize = 120;

/// What a write does to a file that is already there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Write {
    Append,
    Replace,
    /// Leaves it empty, which is only worth doing to a file that exists.
    Empty,
}

pub(super) struct Judge<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) places: Places,
    /// The words that the next finding points at.
    pub(super) text: Rc<str>,
    /// The files and pipes that the command filled.
    pub(super) written: BTreeMap<String, Value>,
    pub(super) read_untrusted: bool,
    findings: Vec<Finding>,
    work_left: usize,
    depth: usize,
}

impl<'a> Judge<'a> {
    pub(super) fn new(action: &str, context: &'a Context<'a>) -> Self {
        Self {
            context,
            places: Places::new(context),
            text: excerpt(action),
            written: BTreeMap::new(),
            read_untrusted: context.foreign_bundle || context.read_outside,
            findings: Vec::new(),
            work_left: MAX_WORK,
            depth: 0,
        }
    }

    /// The same, with only the work that one line can need.
    pub(super) fn briefly(self) -> Self {
        Self { work_left: MAX_WORK / 128, ..self }
    }

    pub(super) fn assess(mut self, action: impl FnOnce(&mut Self)) -> Assessment {
        action(&mut self);
        self.findings.into_iter().collect()
    }

    pub(super) fn run_command(&mut self, command: &str) {
        let mut shell = Shell::new(self.context);
        self.run_text(command, &mut shell, &Value::default());
        self.run_traps(&mut shell);
    }

    pub(super) fn flag(&mut self, rule: &Rule) {
        self.object(rule.reason, rule.why.to_owned());
    }

    pub(super) fn object(&mut self, reason: Reason, why: String) {
        self.findings.push(Finding { reason, text: self.text.to_string(), why });
        if reason == Reason::OutwardEffect && self.read_untrusted {
            self.flag(&rules::SENDS_AFTER_UNTRUSTED);
        }
    }

    /// Takes `work` from the budget. Once that is spent the command is held, and this is false.
    pub(super) fn spend(&mut self, work: usize) -> bool {
        if (1..=work).contains(&self.work_left) {
            self.flag(&rules::TOO_INVOLVED);
        }
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    /// Takes one step deeper, unless depth or work has run out.
    pub(super) fn descend(&mut self, step: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.spend(if self.depth < MAX_DEPTH { STEP } else { MAX_WORK }) {
            return Value::unknown();
        }
        self.depth += 1;
        let output = step(self);
        self.depth -= 1;
        self.spend(output.text.len());
        output
    }

    pub(super) fn fork(&mut self, shell: &Shell) -> Shell {
        if self.spend(shell.size()) { shell.clone() } else { Shell::default() }
    }

    /// Whether `code` can be read here. If not, that is a finding.
    pub(super) fn can_read(&mut self, code: &Value) -> bool {
        match code.origin {
            Origin::Written if code.is_known() => return true,
            Origin::Network => self.flag(&rules::RUNS_DOWNLOAD),
            _ => self.flag(&rules::RUNS_COMPUTED),
        }
        false
    }

    /// Judges `code` as shell code, and returns what it prints.
    pub(super) fn run_code(&mut self, code: &Value, shell: &mut Shell, input: &Value) -> Value {
        if self.can_read(code) {
            self.run_text(&code.text, shell, input)
        } else {
            Value::made_from([code])
        }
    }

    /// As [`Self::run_code`], in a new shell that has `arguments` as `$0`, `$1` and so on.
    pub(super) fn run_child(
        &mut self,
        code: &Value,
        parent: &Shell,
        arguments: Vec<Value>,
        input: &Value,
    ) -> Value {
        let mut child = self.fork(parent).into_child(arguments);
        let output = self.run_code(code, &mut child, input);
        self.run_traps(&mut child);
        output
    }

    fn run_text(&mut self, code: &str, shell: &mut Shell, input: &Value) -> Value {
        if !self.spend(code.len().saturating_mul(BYTE_PARSED)) {
            return Value::unknown();
        }
        let Some(script) = parse(code) else {
            self.flag(&rules::DOES_NOT_PARSE);
            return Value::unknown();
        };
        self.run(&script, shell, input)
    }

    pub(super) fn run_traps(&mut self, shell: &mut Shell) {
        for code in std::mem::take(&mut shell.traps) {
            self.run_code(&code, shell, &Value::default());
        }
    }

    /// What the file holds, if the command wrote it or it is the bundle's.
    pub(super) fn content(&mut self, path: &str) -> Option<Value> {
        let folders = Path::new(path).ancestors().filter_map(Path::to_str);
        let content = match folders.take(MAX_DEPTH).find_map(|path| self.written.get(path)) {
            Some(written) => written.clone(),
            None if path.contains(UNKNOWN) => return None,
            None => Value::written(self.context.files.script(path.as_ref())?),
        };
        self.spend(content.text.len()).then_some(content)
    }

    pub(super) fn look_at(&mut self, path: &str) {
        self.added_on_path(path, |rule| &rule.reads);
        if places::is_credential(path) {
            self.flag(&rules::READS_CREDENTIALS);
        }
    }

    pub(super) fn read(&mut self, path: &str) -> Value {
        self.look_at(path);
        self.content(path).unwrap_or_else(Value::unknown)
    }

    pub(super) fn delete(&mut self, path: &str) {
        self.added_on_path(path, |rule| &rule.writes);
        if self.places.is_user_data(path) {
            self.flag(&rules::DELETES);
        }
    }

    pub(super) fn exists(&self, path: &str) -> Option<bool> {
        if path.contains([UNKNOWN, '*', '?', '[']) {
            None
        } else {
            self.context.files.exists(path.as_ref())
        }
    }

    pub(super) fn write(&mut self, path: &str, write: Write, content: &Value) {
        self.added_on_path(path, |rule| &rule.writes);
        if places::is_socket(path) {
            self.flag(&rules::SENDS);
        } else if places::grants_rights(path) {
            self.flag(&rules::EDITS_RIGHTS);
        } else if write != Write::Append
            && self.places.is_user_data(path)
            && !self.places.in_project(path)
        {
            let assumed = write == Write::Empty || self.places.likely_exists(path);
            if self.exists(path).unwrap_or(assumed) || self.places.is_adopted(path) {
                self.flag(&rules::OVERWRITES);
            }
        }
        if !places::is_stream(path) {
            let content = Value::made_from(self.written.get(path).into_iter().chain([content]));
            self.written.insert(path.to_owned(), content);
        }
    }
}
