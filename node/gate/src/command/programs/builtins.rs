//! Commands that change the shell, or print what it holds.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::parse::parse;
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
        ("set", []) => return Some(Value::environment()),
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
        [] if call.is("printenv") => return Some(Value::environment()),
        _ if call.is("printenv") => words.iter().map(|name| shell.variable(&name.text)).collect(),
        [format, text] if call.is("printf") && matches!(&*format.text, "%s" | "%s\\n") => {
            text.clone()
        }
        _ => Value::joined(words),
    };
    // The words stay, so that the rules can still see them.
    printed.text =
        printed.text.replace("\\n", if call.is("printf") || call.has("-e") { "\n" } else { "\\n" });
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

/// An alias is taken as a function that runs its text with its arguments.
pub(super) fn alias(_: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    for (name, text) in call.operands().filter_map(|it| it.text.split_once('=')) {
        // An alias may wrap the program of its own name.
        let text = format!("{} {text} \"$@\"", if text.starts_with(name) { "command" } else { "" });
        shell.functions.insert(name.to_owned(), parse(&text)?.into());
    }
    None
}
