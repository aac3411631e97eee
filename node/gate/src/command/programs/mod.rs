//! Programs whose effect depends on their target, or on the code that they are handed.

mod builtins;
mod databases;
mod files;
mod find;
mod inline;
mod network;
mod scripts;
mod wrappers;

use super::call::Call;
use super::judge::{Judge, STEP};
use super::rules;
use super::shell::Shell;
use super::value::{Origin, Value};

/// Follows a call and returns what it prints, or `None` if that is not known.
type Follow = fn(&mut Judge, &Call, &mut Shell, &Value) -> Option<Value>;

/// Programs that only run others. The rules see what they run, not their own words.
const RUNNERS: &[(&str, Follow)] = &[
    (wrappers::PLAIN, wrappers::plain),
    ("env", wrappers::env),
    ("xargs|parallel", wrappers::xargs),
    ("find|gfind", find::find),
    (scripts::SHELLS, scripts::shell),
    ("source|.", scripts::source),
    ("eval", scripts::eval),
];

const PROGRAMS: &[(&str, Follow)] = &[
    ("cd|pushd|popd", builtins::cd),
    ("read|mapfile|readarray|getopts", builtins::read),
    ("set|shift", builtins::set),
    ("trap|exit", builtins::trap),
    ("echo|printf|printenv", builtins::print),
    (":|true|pwd|date|seq|mktemp|dirname|basename|realpath|readlink|which", builtins::name),
    ("cat", files::cat),
    ("sort|uniq|head|tail|tac|grep", files::filter),
    ("rm|unlink|shred|srm|rimraf", files::remove),
    ("cp|mv|ln|install", files::copy),
    ("tee|truncate|dd", files::fill),
    ("curl|wget|http|https|nc|ncat|netcat|socat", network::fetch),
    ("scp|rsync", network::transfer),
    ("ssh", network::ssh),
    ("docker|podman|docker-compose|kubectl|uv|poetry|bundle|pnpm", wrappers::subcommand),
    (databases::CLIENTS, databases::query),
    (scripts::INTERPRETERS, scripts::interpreter),
    ("awk|gawk|mawk", scripts::awk),
];

impl Judge<'_> {
    /// Judges one call of a program, and returns what it prints.
    pub(super) fn call(&mut self, words: &[Value], shell: &mut Shell, input: &Value) -> Value {
        let size: usize =
            words.iter().map(|word| word.text.len() + shell.cwd.text.len() + STEP).sum();
        self.spend(size + input.text.len());
        self.descend(|judge| {
            let Some(call) = Call::new(words) else { return Value::default() };
            let name = &words[0];
            if !name.is_exact() || name.origin != Origin::Written {
                judge.can_read(&Value::made_from([name]));
                return Value::made_from([name]);
            }
            judge.added_on_call(&call);
            let output = scripts::by_path(judge, &call, shell, input)
                .or_else(|| judge.program(&call, shell, input));
            output.unwrap_or_else(|| Value::made_from(words.iter().chain([input])))
        })
    }

    fn program(&mut self, call: &Call, shell: &mut Shell, input: &Value) -> Option<Value> {
        let follower =
            |table: &[(&str, Follow)]| table.iter().find(|it| call.is(it.0)).map(|it| it.1);
        if let Some(follow) = follower(RUNNERS) {
            return follow(self, call, shell, input);
        }
        for rule in rules::matching(call) {
            if rule.why != rules::DISCARDS_WORK.why
                || !files::is_temporary_checkout(self, call, shell)
            {
                self.flag(rule);
            }
        }
        if call.is(network::SENDERS) && call.arguments().iter().chain([input]).any(|it| it.secret) {
            self.flag(&rules::SHOWS_SECRET);
        }
        scripts::build_tool(self, call, shell);
        let read = files::read_operands(self, call, shell);
        let output = follower(PROGRAMS).and_then(|follow| follow(self, call, shell, input));
        output.or_else(|| Some(Value::made_from(call.words.iter().chain([input, &read]))))
    }
}
