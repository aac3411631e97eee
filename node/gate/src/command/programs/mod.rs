//! Programs whose effect depends on their target, or on the code that they are handed.

mod archives;
mod builtins;
mod databases;
mod files;
mod find;
mod git;
mod inline;
mod launchers;
mod names;
mod network;
mod reads;
pub(super) mod scripts;
mod tokens;
mod wrappers;

use super::call::{CONTAINERS, Call};
use super::judge::{Judge, STEP};
use super::places::{self, file_name};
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
    ("fd|fdfind", find::fd),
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
    (names::PROGRAMS, names::print),
    ("cat", reads::cat),
    ("sort|uniq|head|tail|tac|less|more|grep|egrep|rg", reads::filter),
    ("rm|grm|unlink|shred|srm|wipe|rimraf|del-cli", files::remove),
    ("cp|mv|ln|install", files::copy),
    ("tee|sponge|truncate|dd", files::fill),
    ("mkdir|touch", files::make),
    ("sed|gsed|yq|sd|patch|ed|ex|vi|vim|nvim|nano", files::edit),
    ("chmod|chown|chgrp|chattr|setfacl", files::permit),
    ("cc|c++|gcc|g++|clang|clang++|rustc|go", files::compile),
    ("ansible", launchers::ansible),
    ("alias", builtins::alias),
    ("at|batch", launchers::later),
    ("crontab", files::crontab),
    ("tar|bsdtar|zip|unzip", archives::archive),
    ("git", git::git),
    ("curl|wget|http|https|xh|nc|ncat|netcat|socat", network::fetch),
    ("scp|rsync", network::transfer),
    ("ssh", network::ssh),
    (CONTAINERS, launchers::container),
    ("kubectl|oc", launchers::container),
    (launchers::IN_PROJECT, launchers::in_project),
    (launchers::AFTER_DASHES, launchers::after_dashes),
    ("tmux|screen", launchers::terminal),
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
            if !is_plain_name(name) {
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
        self.apply_rules(call, shell);
        if call.is(network::SENDERS) && call.arguments().iter().chain([input]).any(|it| it.secret) {
            self.flag(&rules::SHOWS_SECRET);
        }
        scripts::build_tool(self, call, shell);
        let read = reads::read_operands(self, call, shell);
        let output = follower(PROGRAMS).and_then(|follow| follow(self, call, shell, input));
        let output = output.or_else(|| names::setting(self, call));
        output.or_else(|| Some(Value::made_from(call.words.iter().chain([input, &read]))))
    }

    fn apply_rules(&mut self, call: &Call, shell: &Shell) {
        for rule in rules::matching(call) {
            if *rule != rules::DISCARDS_WORK || !git::is_temporary(self, call, shell) {
                self.flag(rule);
            }
        }
    }
}

/// Whether `name` says which program runs. Its folder may come from the environment, and a glob
/// may pick among shell scripts.
fn is_plain_name(name: &Value) -> bool {
    let file = file_name(&name.text);
    name.origin <= Origin::Environment
        && (places::is_exact(file) || file == "[" || (name.is_known() && file.ends_with(".sh")))
}
