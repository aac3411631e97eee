//! Programs that read, remove, copy and fill files.

use crate::command::call::Call;
use crate::command::glob;
use crate::command::judge::{Judge, Write};
use crate::command::places::{self, file_name};
use crate::command::shell::Shell;
use crate::command::value::{UNKNOWN, Value};

/// Programs that take a file's name and do not show or pass on what is in it.
const NAME_ONLY: &str = "echo|printf|ls|stat|file|test|[|wc|du|tree|touch|mkdir|rmdir|rm|mv|ln|chmod|chown|chgrp\
    |cd|pushd|tee|dirname|basename|realpath|readlink|ssh|ssh-add|ssh-keygen|ssh-copy-id|git|docker|podman\
    |docker-compose|kubectl|*sum";
/// Programs whose first operand is a pattern or a filter, unless an option gives it.
const PATTERN_FIRST: &str = "grep|egrep|fgrep|rg|sed|awk|gawk|jq|yq";

/// Judges the files that any program may read, and returns a value as tainted as they are.
pub(super) fn read_operands(judge: &mut Judge, call: &Call, shell: &Shell) -> Value {
    let mut operands: Vec<_> = call.operands().collect();
    if call.is(NAME_ONLY) {
        return Value::default();
    } else if call.is("cp|install|scp|rsync") && !call.has("-t") {
        operands.pop();
    } else if call.is(PATTERN_FIRST) && !call.has("-f|--file|--regexp") && !operands.is_empty() {
        operands.remove(0);
    }
    let uploads = call
        .values("-d|-F|-T|--data*|--form|--upload-file|--post-file")
        .filter(|_| call.is("curl|wget"));
    let mut read = Value::default();
    for word in operands.into_iter().chain(uploads).filter(|word| !word.text.contains("://")) {
        let path = shell.path(word.text.rsplit(['@', '=']).next().unwrap_or_default());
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
pub(super) fn filter(_: &mut Judge, call: &Call, _: &mut Shell, input: &Value) -> Option<Value> {
    let reads_input =
        call.operands().count() == usize::from(call.is("grep")) && !input.text.is_empty();
    (reads_input && !call.has("-o|-c|-R|-l")).then(|| input.clone().tainted_by(&Value::unknown()))
}

pub(super) fn remove(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    _: &Value,
) -> Option<Value> {
    call.operands()
        .filter(|it| !it.text.is_empty())
        .for_each(|it| judge.delete(&shell.path(&it.text)));
    None
}

pub(super) fn copy(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let mut sources: Vec<_> = call.operands().collect();
    let folder = call.values("-t|--target-directory").next();
    let destination = match folder {
        Some(folder) => folder.text.as_str(),
        None if sources.len() == 1 && call.is("ln") => ".",
        None => sources.pop()?.text.as_str(),
    };
    let named = shell.path(destination);
    let into_folder = folder.is_some()
        || sources.len() > 1
        || glob::any("*/|.|..|*/.|*/..", destination)
        || judge.places.is_known_folder(&named);
    let keeps =
        call.has("-n|-b|--no-clobber|--backup") || (call.is("ln") && !call.has("-f|--force"));
    for source in sources {
        let target = if into_folder {
            places::resolve(&named, file_name(&source.text))
        } else {
            named.clone()
        };
        let source = shell.path(&source.text);
        // Renaming to a computed name is everyday work, so it is held only where `--dir` is at stake.
        let spared = keeps || (target.contains(UNKNOWN) && !judge.places.touches_user_dir(&target));
        let content = judge.content(&source).unwrap_or_else(Value::unknown);
        judge.write(&target, if spared { Write::Append } else { Write::Replace }, &content);
        if call.is("mv") && (judge.places.in_scratch(&target) || places::is_stream(&target)) {
            judge.delete(&source);
        } else if call.is("mv|ln")
            && judge.places.is_user_data(&source)
            && (!judge.places.is_user_data(&target) || judge.exists(&target) == Some(false))
        {
            judge.places.adopt(target);
        }
    }
    None
}

pub(super) fn fill(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let (prefix, write) = match call.program {
        "tee" if call.has("-a|--append") => ("", Write::Append),
        "truncate" => ("", Write::Empty),
        "dd" => ("of=", Write::Replace),
        _ => ("", Write::Replace),
    };
    for file in call.operands().filter_map(|operand| operand.text.strip_prefix(prefix)) {
        judge.write(&shell.path(file), write, input);
    }
    call.is("tee").then(|| input.clone())
}

/// Whether this call of `git` works in the scratch folder or a temporary one.
pub(super) fn is_temporary_checkout(judge: &Judge, call: &Call, shell: &Shell) -> bool {
    let folder =
        call.values("-C").fold(shell.cwd.text.clone(), |cwd, it| places::resolve(&cwd, &it.text));
    let points_elsewhere = call.has("--git-dir|--work-tree|-c")
        || call.operands().any(|it| judge.places.is_user_data(&places::resolve(&folder, &it.text)))
        || shell.exported.iter().any(|name| name.starts_with("GIT_"));
    judge.places.is_temporary(&folder) && !points_elsewhere
}
