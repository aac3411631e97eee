//! Programs that read files, or pass on some of their input.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::rules::pattern;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{glob, rules};

/// Programs that take a file's name and do not show or pass on what is in it.
const NAME_ONLY: &str = "echo|printf|ls|stat|file|test|[|wc|du|tree|touch|mkdir|rmdir|rm|mv|ln|chmod|chown|chgrp\
    |cd|pushd|tee|dirname|basename|realpath|readlink|ssh|ssh-add|ssh-keygen|ssh-copy-id|git|docker|podman\
    |docker-compose|kubectl|helm|terraform|tofu|virtualenv|uv|direnv|keytool|mkcert|which|man|*sum";
const SHOWS_NO_FILE: [&str; 4] = [
    NAME_ONLY,
    "grep|rg -q|-c|-l|-L|--quiet|--count",
    "gh !gist|upload",
    "openssl x509|req|verify|s_client|s_server|dgst",
];
/// Programs whose first operand is a pattern or a filter, unless an option gives it.
const PATTERN_FIRST: &str = "grep|egrep|fgrep|rg|ag|ack|sed|gsed|awk|gawk|jq|yq|tr";
/// Options whose file a program uses, writes or leaves out, and does not show.
const USED_NOT_SHOWN: &str =
    "--*file|--*key|--*config|--cert*|--exclude*|--ignore*|-out|-keyout|-*key|venv";

/// What a search of the environment for credentials looks for.
const SOUGHT_SECRETS: &str =
    "*key*|*token*|*secret*|*passw*|*cred*|aws|aws_|^aws*|*openai*|*anthropic*|*stripe*";

/// The operands that name files.
pub(super) fn files_of<'a>(call: &Call<'a>) -> Vec<&'a Value> {
    let has_pattern = call.is(PATTERN_FIRST)
        && !call.has("-f|--file|--regexp|--expression")
        && call.values("-e").next().is_none();
    let operands = call.operands_after().skip(usize::from(has_pattern));
    operands.filter(|it| !glob::any(USED_NOT_SHOWN, it.0)).map(|it| it.1).collect()
}

/// Judges the files that any program may read, and returns a value as tainted as they are.
pub(super) fn read_operands(judge: &mut Judge, call: &Call, shell: &Shell) -> Value {
    if SHOWS_NO_FILE.iter().any(|it| pattern::matches(it, call)) {
        return Value::default();
    }
    let mut operands = files_of(call);
    if call.is("cp|install|scp|rsync") && !call.has("-t") {
        operands.pop();
    }
    let uploads = call
        .values("-d|-F|-T|--data*|--json|--form|--upload-file|--post-file")
        .filter(|_| call.is("curl|wget"));
    let mut read = Value::default();
    for word in operands.into_iter().chain(uploads).filter(|word| !word.text.contains("://")) {
        if call.is("dd") && word.text.starts_with("of=") {
            continue;
        }
        let name = word.text.rsplit(['@', '=']).next().unwrap_or_default();
        // A file on another machine has its host before it.
        let path = shell.path(name.rsplit(':').next().unwrap_or_default());
        judge.look_at(&path);
        read = judge.written.get(&path).into_iter().fold(read, Value::tainted_by);
    }
    read
}

pub(super) fn cat(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let content = |file: &Value| match file.text.as_str() {
        "-" if input.text.is_empty() => Value::unknown(),
        "-" => input.clone(),
        "/dev/null" => Value::default(),
        file => judge.read(&shell.path(file)),
    };
    Some(match call.operands().next() {
        None if input.text.is_empty() => Value::unknown(),
        None => input.clone(),
        Some(_) => call.operands().map(content).collect(),
    })
}

/// Some of the input's lines: still good as paths, but no longer the code that they were.
pub(super) fn filter(
    judge: &mut Judge,
    call: &Call,
    _: &mut Shell,
    input: &Value,
) -> Option<Value> {
    if input.has_environment() && call.is("*grep|rg") && !call.has("-v") {
        let seeks = |it: &Value| glob::any(SOUGHT_SECRETS, &it.text.to_lowercase());
        if call.arguments().iter().any(seeks) && !call.has("-q|-c|-o") {
            judge.flag(&rules::SHOWS_SECRET);
        }
        return None;
    }
    let reads_input = files_of(call).is_empty() && !input.text.is_empty();
    (reads_input && !call.has("-o|-c|-R|-l")).then(|| input.clone().tainted_by(&Value::unknown()))
}
