//! Commands that change the shell, or print text that later commands use as paths.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::places::file_name;
use crate::command::rules;
use crate::command::shell::Shell;
use crate::command::value::Value;

pub(super) fn cd(_: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let target = match call.operands().next() {
        Some(target) if target.text == "-" => shell.variable("OLDPWD"),
        Some(target) => target.clone(),
        None if call.is("cd") => shell.variable("HOME"),
        None => Value::unknown(),
    };
    let cwd = target.with_text(shell.path(&target.text));
    shell.variables.insert("OLDPWD".to_owned(), std::mem::replace(&mut shell.cwd, cwd));
    Some(Value::default())
}

pub(super) fn read(_: &mut Judge, call: &Call, shell: &mut Shell, input: &Value) -> Option<Value> {
    let lines: Vec<_> = input.text.lines().collect();
    let value = match (&lines[..], call.operands().count()) {
        ([line], 1) if call.is("read") && !call.has("-n|-a") => input.with_text(*line),
        _ => Value::made_from([input]),
    };
    shell.variables.extend(call.operands().map(|name| (name.text.clone(), value.clone())));
    Some(Value::default())
}

pub(super) fn set(_: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let positional = match (call.program, call.arguments()) {
        ("set", []) => return Some(Value { secret: true, ..Value::unknown() }),
        ("set", [first, rest @ ..]) if first.text == "--" => rest.to_vec(),
        ("set", [first, ..]) if first.text.starts_with(['-', '+']) => return Some(Value::default()),
        ("set", all) => all.to_vec(),
        (_, count) => match count.first().map_or(Ok(1), |count| count.text.parse()) {
            Ok(count) if shell.positional().iter().take(count).all(Value::is_known) => {
                shell.positional().iter().skip(count).cloned().collect()
            }
            _ => vec![Value::made_from(shell.positional())],
        },
    };
    shell.arguments.truncate(1);
    shell.arguments.extend(positional);
    Some(Value::default())
}

pub(super) fn trap(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    if call.is("exit") {
        let mut ending = judge.fork(shell);
        judge.run_traps(&mut ending);
    } else {
        shell.traps.extend(call.operands().next().cloned());
    }
    Some(Value::default())
}

pub(super) fn print(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let words = call.words_from_operand(0);
    let mut printed = match words {
        [] if call.is("printenv") => return Some(Value { secret: true, ..Value::unknown() }),
        _ if call.is("printenv") => words.iter().map(|name| shell.variable(&name.text)).collect(),
        [format, text] if call.is("printf") && matches!(&*format.text, "%s" | "%s\\n") => {
            text.clone()
        }
        _ => Value::joined(words),
    };
    // The words stay, so that the rules can still see them.
    if printed.text.contains('\\') || (call.is("printf") && printed.text.contains('%')) {
        printed.push(&Value::unknown());
    }
    if let Some(name) = call.values("-v").next() {
        shell.variables.insert(name.text.clone(), printed.clone());
    } else if printed.secret {
        judge.flag(&rules::SHOWS_SECRET);
    }
    if call.is("echo") && !call.has("-n") || words.first().is_some_and(|it| it.text == "%s\\n") {
        printed.text.push('\n');
    }
    Some(printed)
}

pub(super) fn name(_: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let operands: Vec<_> = call.operands().collect();
    let mut printed = match (call.program, &operands[..]) {
        (":" | "true", _) => return Some(Value::default()),
        ("pwd", _) => shell.cwd.clone(),
        ("date" | "seq", _) if operands.iter().all(|it| !it.text.contains('/')) => {
            Value::unknown().with_text("*")
        }
        ("which", [program]) => (*program).clone(),
        ("mktemp", templates) => {
            let folder = call
                .values("-p|--tmpdir")
                .next()
                .cloned()
                .unwrap_or_else(|| shell.variable("TMPDIR"));
            match templates {
                [template] if !call.has("-p|-t|--tmpdir") => (*template).clone(),
                _ => folder.with_text(format!("{}/tmp.XXXXXX", folder.text)),
            }
        }
        ("basename", [path, ..]) if !path.is_known() => path.with_text("*"),
        ("basename", [path]) => path.with_text(file_name(&path.text)),
        ("basename", [path, suffix]) => {
            path.with_text(file_name(&path.text).trim_end_matches(&suffix.text))
        }
        ("dirname", [path]) if path.is_known() => {
            match path.text.trim_end_matches('/').rsplit_once('/') {
                Some((folder, _)) => path.with_text(if folder.is_empty() { "/" } else { folder }),
                None => path.with_text(if path.text.starts_with('/') { "/" } else { "." }),
            }
        }
        ("realpath", [path]) => path.with_text(shell.path(&path.text)),
        ("readlink", [path]) if call.has("-f|-e|-m") => path.with_text(shell.path(&path.text)),
        _ => return None,
    };
    printed.text.push('\n');
    Some(printed)
}
