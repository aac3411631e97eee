//! What is known across a whole command: its findings, the files it wrote, and the work left.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::parse::{excerpt, parse};
use super::places::Places;
use super::rules::{self, Rule};
use super::shell::Shell;
use super::value::{Origin, Value};
use super::{Context, repair};
use crate::{Assessment, Finding, Reason};

/// Work is counted in bytes copied; a step and a byte parsed cost more.
const MAX_WORK: usize = 32 << 20;
pub(super) const STEP: usize = 256;
const BYTE_PARSED: usize = 64;
const MAX_DEPTH: usize = 120;

pub(super) struct Judge<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) places: Places,
    /// The words that the next finding points at.
    pub(super) text: Rc<str>,
    /// The files and pipes that the command filled.
    pub(super) written: BTreeMap<String, Value>,
    /// The files that it read, in order.
    pub(super) looked_at: Vec<String>,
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
            looked_at: Vec::new(),
            findings: Vec::new(),
            work_left: MAX_WORK,
            depth: 0,
        }
    }

    /// The same, with only the work that one line can need.
    pub(super) fn briefly(self) -> Self {
        Self { work_left: MAX_WORK / 256, ..self }
    }

    pub(super) fn assess(mut self, action: impl FnOnce(&mut Self)) -> Assessment {
        action(&mut self);
        self.findings.into_iter().collect()
    }

    pub(super) fn run_command(&mut self, command: &str) {
        let mut shell = Shell::new(self.context);
        let output = self.run_text(command, &mut shell, &Value::default());
        // A task's environment holds no credentials.
        if output.has_environment() && !self.places.is_task() {
            self.flag(&rules::SHOWS_ENVIRONMENT);
        }
        self.run_traps(&mut shell);
    }

    pub(super) fn has_read_untrusted(&self) -> bool {
        self.context.foreign_bundle || self.context.read_outside
    }

    pub(super) fn flag(&mut self, rule: &Rule) {
        self.object(rule.reason, rule.why.to_owned());
    }

    pub(super) fn object(&mut self, reason: Reason, why: String) {
        self.findings.push(Finding { reason, text: self.text.to_string(), why });
        if reason == Reason::OutwardEffect && self.has_read_untrusted() {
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
            // What is not known in it stays so when it is parsed, but no longer counts as secret.
            Origin::Environment if !code.secret => return true,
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
        let Some(script) = parse(code).or_else(|| {
            let attempts = repair::attempts(code);
            attempts.take_while(|it| self.spend(it.len() * BYTE_PARSED)).find_map(|it| parse(&it))
        }) else {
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
}
