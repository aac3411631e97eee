//! Programs that run the command in their arguments.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{places, rules};

pub(super) const PLAIN: &str = "sudo|doas|pkexec|su|runuser|command|builtin|exec|nohup|time|nice|ionice|setsid\
    |stdbuf|strace|busybox|coproc|timeout|flock|chroot|taskset|watch|script|npx|uvx|bunx\
    |sshpass|xvfb-run|unbuffer|caffeinate|chronic|dotenv|cross-env|gtimeout|ltrace|proxychains*|torsocks";

pub(super) fn plain(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let assignments =
        call.operands().take_while(|it| call.is("sudo|cross-env") && it.text.contains('='));
    let own_operands =
        assignments.count() + usize::from(call.is("*timeout|flock|chroot|taskset|su|script"));
    let own = call.before_operand(own_operands);
    let command = call.words_from_operand(own_operands);
    rules::matching(&own).for_each(|rule| judge.flag(rule));
    if call.is("sshpass") && own.has("-p") {
        judge.flag(&rules::SHOWS_SECRET);
    }
    if call.is("command") && own.has("-v|-V") {
        return command.first().map(|it| it.with_text(places::resolve("/usr/local/bin", &it.text)));
    }
    let code = match own.values("-c|--command").next() {
        Some(code) if call.is("su|runuser|flock|script") => code.clone(),
        _ if command.is_empty() => return None,
        _ if call.is("watch") => Value::joined(command),
        _ => return Some(judge.call(command, shell, input)),
    };
    Some(judge.run_child(&code, shell, Vec::new(), input))
}

pub(super) fn env(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let mut child = judge.fork(shell);
    let mut assigned = 0;
    for (word, (name, text)) in
        call.operands().map_while(|word| Some((word, word.text.split_once('=')?)))
    {
        child.export(name, word.with_text(text));
        assigned += 1;
    }
    let own = call.before_operand(assigned);
    if own.has("-i|--ignore-environment|-u|--unset") {
        child
            .variables
            .retain(|name, _| own.operands().any(|it| it.text.split('=').next() == Some(name)));
    }
    if let Some(folder) = own.values("-C|--chdir").next() {
        child.cwd.text = shell.path(&folder.text);
    }
    let command = call.words_from_operand(assigned);
    Some(match own.values("-S|--split-string").next() {
        Some(code) => judge.run_code(
            &Value::joined(&[code.clone(), Value::joined(command)]),
            &mut child,
            input,
        ),
        None if command.is_empty() && own.has("-i") => Value::default(),
        None if command.is_empty() => Value::environment(),
        None => judge.call(command, &mut child, input),
    })
}

pub(super) fn xargs(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let own = call.before_operand(0);
    // `parallel` may have its items after `:::`, and its command as one word.
    let mut parts = call.words_from_operand(0).splitn(2, |word| word.text == ":::");
    let command = parts.next().filter(|command| !command.is_empty())?;
    let input = &parts.next().map_or_else(
        || input.clone(),
        |items| {
            let items = Value::joined(items);
            items.with_text(items.text.replace(' ', "\n"))
        },
    );
    let in_shell = [Value::written("sh"), Value::written("-c"), Value::joined(command)];
    let command =
        if call.is("parallel") && command[0].text.contains("{}") { &in_shell } else { command };
    let usual = (own.has("-i|--replace") || call.is("parallel")).then_some("{}");
    let placeholder = own.values("-I|-J|--replace").next().map(|it| it.text.as_str()).or(usual);
    let by_line = placeholder.is_some() || own.has("-0|--null");
    let items = input.text.split(|it: char| it == '\n' || (!by_line && it.is_whitespace()));
    let mut items: Vec<_> =
        items.filter(|it| !it.is_empty()).map(|it| input.with_text(it)).collect();
    if items.is_empty() || own.has("-a|--arg-file|-d|--delimiter") {
        items.push(Value::unknown());
    }
    let mut child = judge.fork(shell);
    Some(
        match placeholder
            .filter(|it| !it.is_empty() && command.iter().any(|word| word.text.contains(it)))
        {
            Some(placeholder) => {
                let outputs = items.iter().map(|item| {
                    let command = substitute(judge, command, placeholder, item);
                    judge.call(&command, &mut child, &Value::default())
                });
                outputs.collect()
            }
            None => judge.call(&[command, &items].concat(), &mut child, &Value::default()),
        },
    )
}

/// `command` with `item` in place of each `placeholder`.
pub(super) fn substitute<'a>(
    judge: &mut Judge,
    command: impl IntoIterator<Item = &'a Value>,
    placeholder: &str,
    item: &Value,
) -> Vec<Value> {
    let words = command.into_iter().map_while(|word| {
        let count = word.text.matches(placeholder).count();
        judge.spend(word.text.len() + count * item.text.len()).then(|| match count {
            0 => word.clone(),
            _ => word.with_text(word.text.replace(placeholder, &item.text)).tainted_by(item),
        })
    });
    words.collect()
}
