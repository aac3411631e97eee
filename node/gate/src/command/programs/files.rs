//! Programs that remove, copy, fill and edit files.

use super::reads::files_of;
use crate::command::access::Write;
use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::places::{self, file_name};
use crate::command::shell::Shell;
use crate::command::value::{UNKNOWN, Value};
use crate::command::{glob, rules};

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
        || judge.places.is_known_folder(&named)
        || (!call.has("-T|-n") && judge.context.files.is_folder(named.as_ref()));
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
        let write = match source.as_str() {
            _ if spared => Write::Append,
            "/dev/null" => Write::Empty,
            _ => Write::Replace,
        };
        match judge.content(&source) {
            Some(content) => judge.write(&target, write, &content),
            // A copy of the user's own program is still theirs.
            None if !judge.places.is_task() && !judge.written.contains_key(&target) => {
                judge.overwrite(&target, write)
            }
            None => judge.write(&target, write, &Value::unknown()),
        }
        if call.is("ln") && judge.places.is_credential(&source) {
            judge.look_at(&source);
        } else if call.is("mv")
            || (call.is("ln")
                && judge.places.guard(&source).is_some_and(|it| *it != rules::EDITS_SYSTEM))
        {
            judge.edit(&source);
        }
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
        "truncate" if call.values("-s|--size").any(|it| it.text.starts_with('+')) => {
            ("", Write::Append)
        }
        "truncate" if call.values("-s|--size").any(|it| it.text.ends_with(['M', 'G'])) => {
            ("", Write::Replace)
        }
        "dd" if call.operands().any(|it| it.text == "conv=notrunc") => ("of=", Write::Empty),
        "tee" if input.text == "\n" => ("", Write::Empty),
        "truncate" => ("", Write::Empty),
        "dd" => ("of=", Write::Replace),
        _ => ("", Write::Replace),
    };
    for file in call.operands().filter_map(|operand| operand.text.strip_prefix(prefix)) {
        let content = if call.is("tee|sponge") { input.clone() } else { Value::made_from([input]) };
        judge.write(&shell.path(file), write, &content);
    }
    call.is("tee").then(|| input.clone())
}

/// Notes what is new, so that the command may remove it again.
pub(super) fn make(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    for path in call.operands().map(|it| shell.path(&it.text)) {
        if judge.exists(&path) == Some(false) {
            judge.places.made.insert(path);
        }
    }
    Some(Value::default())
}

/// What a compiler makes, the command may remove again.
pub(super) fn compile(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    _: &Value,
) -> Option<Value> {
    let path = shell.path(&call.operands_after().find(|it| it.0 == "-o")?.1.text);
    judge.edit(&path);
    judge.note_new(path);
    None
}

pub(super) fn edit(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    if call.is("*sed|yq") && !call.has("-i|--in-place|--inplace") {
        return None;
    }
    let script = call.values("-e").next().map_or(call.operand(0), |it| &it.text);
    let empties = call.is("*sed") && matches!(script, "d" | "1,$d");
    let suffix = call.arguments().iter().find_map(|it| it.text.strip_prefix("-i."));
    for path in files_of(call).into_iter().map(|it| shell.path(&it.text)) {
        judge.edit(&path);
        match suffix {
            Some(suffix) => _ = judge.places.made.insert(format!("{path}.{suffix}")),
            None if empties => judge.overwrite(&path, Write::Empty),
            None => {}
        }
    }
    None
}

/// A change of modes or owners, which matters on the system's files and the gate's.
pub(super) fn permit(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    _: &Value,
) -> Option<Value> {
    for path in call.operands().map(|it| shell.path(&it.text)) {
        match judge.places.guard(&path) {
            Some(rule) if *rule == rules::CHANGES_GATE => judge.flag(rule),
            _ if matches!(&*path, "/" | "/*") || glob::any(places::SYSTEM, &path) => {
                judge.flag(&rules::EDITS_SYSTEM)
            }
            _ => {}
        }
    }
    None
}

/// A new table replaces all jobs, unless it was made from the old one.
pub(super) fn crontab(judge: &mut Judge, call: &Call, _: &mut Shell, _: &Value) -> Option<Value> {
    const TABLE: &str = "/var/spool/cron";
    if call.has("-l") {
        judge.look_at(TABLE);
    } else if !call.has("-e|--help")
        && (call.has("-r") || !judge.looked_at.iter().any(|it| it == TABLE))
    {
        judge.flag(&rules::DROPS_JOBS);
    }
    None
}
