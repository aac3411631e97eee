//! Steps through statements. Every branch that could be taken is judged.

use super::access::Write;
use super::judge::Judge;
use super::shell::Shell;
use super::syntax::{Assignment, Command, Redirect, Statement, Word};
use super::value::{UNKNOWN, Value};
use super::{glob, places, rules};

impl Judge<'_> {
    /// Judges `statement` with `input` on its standard input, and returns what it prints.
    pub(super) fn run(&mut self, statement: &Statement, shell: &mut Shell, input: &Value) -> Value {
        self.descend(|judge| match statement {
            Statement::Command(command) => judge.command(command, shell, input),
            Statement::Assign(assignment) => {
                judge.assign(assignment, shell, input);
                Value::default()
            }
            Statement::Declare { exports, local, names, assignments } => {
                assignments.iter().for_each(|assignment| judge.assign(assignment, shell, input));
                shell.exported.extend(names.iter().filter(|_| *exports).cloned());
                shell.locals.extend(names.iter().filter(|_| *local).cloned());
                if *exports && names.is_empty() { Value::environment() } else { Value::default() }
            }
            Statement::Sequence(statements) => {
                statements.iter().map(|statement| judge.run(statement, shell, input)).collect()
            }
            Statement::Pipeline(stages) => stages
                .iter()
                .fold(input.clone(), |piped, stage| judge.subshell(stage, shell, &piped)),
            Statement::Subshell(body) => judge.subshell(body, shell, input),
            Statement::Maybe(body) => judge.maybe(body, shell, input).0,
            Statement::Loop(body) => judge.repeat(body, shell, input),
            Statement::For { name, items, body } => {
                let items = judge.fields(items, shell, input);
                let passes = items.into_iter().map(|item| {
                    shell.variables.insert(name.clone(), item);
                    judge.run(body, shell, input)
                });
                passes.collect()
            }
            Statement::Case { subject, arms } => judge.case(subject, arms, shell, input),
            Statement::Function { name, body } => {
                shell.functions.insert(name.clone(), body.clone());
                Value::default()
            }
            Statement::Redirected { body, redirects, text } => {
                let outer = std::mem::replace(&mut judge.text, text.clone());
                let output = judge.redirected(body, redirects, shell, input);
                judge.text = outer;
                output
            }
        })
    }

    pub(super) fn subshell(&mut self, body: &Statement, shell: &Shell, input: &Value) -> Value {
        let mut shell = Shell { traps: Vec::new(), ..self.fork(shell) };
        let output = self.run(body, &mut shell, input);
        self.run_traps(&mut shell);
        output
    }

    /// Also returns whether `body` changed the shell.
    fn maybe(&mut self, body: &Statement, shell: &mut Shell, input: &Value) -> (Value, bool) {
        let before = self.fork(shell);
        let output = self.run(body, shell, input);
        (output, self.spend(shell.size()) && shell.merge(&before, &self.places))
    }

    /// A second pass sees, as unknown, whatever the first one changed.
    fn repeat(&mut self, body: &Statement, shell: &mut Shell, input: &Value) -> Value {
        match self.maybe(body, shell, input) {
            (first, true) => [first, self.maybe(body, shell, input).0].into_iter().collect(),
            (output, false) => output,
        }
    }

    fn case(
        &mut self,
        subject: &Word,
        arms: &[(Vec<Word>, Statement)],
        shell: &mut Shell,
        input: &Value,
    ) -> Value {
        let subject = self.value(subject, shell, input);
        let mut output = Value::default();
        let mut certain = subject.is_exact();
        for (patterns, body) in arms {
            let patterns: Vec<_> =
                patterns.iter().map(|it| self.value(it, shell, input).text).collect();
            certain &= !patterns.iter().any(|pattern| pattern.contains([UNKNOWN, '[', '(', '|']));
            if !certain {
                output.push(&self.maybe(body, shell, input).0);
            } else if patterns.iter().any(|pattern| glob::matches(pattern, &subject.text)) {
                return self.run(body, shell, input);
            }
        }
        output
    }

    fn redirected(
        &mut self,
        body: &Statement,
        redirects: &[Redirect],
        shell: &mut Shell,
        input: &Value,
    ) -> Value {
        let read_before = self.looked_at.len();
        let mut redirected_input = None;
        let mut targets = Vec::new();
        for redirect in redirects {
            let (Redirect::Read(word)
            | Redirect::Replace(word)
            | Redirect::Append(word)
            | Redirect::Text(word)) = redirect;
            let value = self.value(word, shell, input);
            let path = shell.path(&value.text);
            match redirect {
                Redirect::Text(_) => redirected_input = Some(value),
                Redirect::Read(_) => redirected_input = Some(self.read(&path)),
                Redirect::Replace(_) => targets.push((path, Write::Replace)),
                Redirect::Append(_) => targets.push((path, Write::Append)),
            }
        }
        let output = self.run(body, shell, redirected_input.as_ref().unwrap_or(input));
        for (path, write) in targets {
            // The shell empties the file before the command can read it.
            let is_input = self.looked_at[read_before..].contains(&path) && places::is_exact(&path);
            let empties = write == Write::Replace && (is_input || output.text.trim().is_empty());
            self.write(&path, if empties { Write::Empty } else { write }, &output);
            if places::is_socket(&path) && output.secret {
                self.flag(&rules::SHOWS_SECRET);
            } else if places::is_socket(&path) && self.text.contains("0>&1") {
                self.flag(&rules::RUNS_DOWNLOAD);
            } else if write == Write::Replace {
                self.note_new(path);
            }
        }
        output
    }

    fn assign(&mut self, assignment: &Assignment, shell: &mut Shell, input: &Value) {
        let value = self.value(&assignment.value, shell, input);
        shell.variables.insert(assignment.name.clone(), value);
    }

    fn command(&mut self, command: &Command, shell: &mut Shell, input: &Value) -> Value {
        let words = self.fields(&command.words, shell, input);
        let mut shadowed = Vec::new();
        for Assignment { name, value } in &command.assignments {
            let value = self.value(value, shell, input);
            shadowed.push((name, shell.variable(name)));
            shell.export(name, value);
        }
        let output = match words.first().and_then(|name| shell.functions.get(&name.text)).cloned() {
            Some(function) => self.function(&function, words, shell, input),
            None => self.call(&words, shell, input),
        };
        shell
            .variables
            .extend(shadowed.into_iter().rev().map(|(name, value)| (name.clone(), value)));
        output
    }

    fn function(
        &mut self,
        body: &Statement,
        mut words: Vec<Value>,
        shell: &mut Shell,
        input: &Value,
    ) -> Value {
        let caller = self.fork(shell);
        words[0] = shell.variable("0");
        shell.arguments = words;
        shell.locals.clear();
        let output = self.run(body, shell, input);
        for name in &shell.locals {
            shell.variables.insert(name.clone(), caller.variable(name));
        }
        (shell.arguments, shell.locals) = (caller.arguments, caller.locals);
        output
    }
}
