//! `find` and `fd`: the paths that they may match, as globs, and what is done to them.

use crate::command::call::Call;
use crate::command::glob;
use crate::command::judge::{Judge, STEP};
use crate::command::places::file_name;
use crate::command::shell::Shell;
use crate::command::value::Value;

/// The tests that hold on the current side of an `-o`.
#[derive(Default)]
struct Alternative<'a> {
    name: Option<&'a Value>,
    only_empty: bool,
    pruned: bool,
}

pub(super) fn find(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let leading =
        call.arguments().iter().take_while(|word| glob::any("-H|-L|-P|-E|-x|-d|-O?", &word.text));
    let words = &call.arguments()[leading.count()..];
    let (starts, expression) =
        words.split_at(words.iter().take_while(|it| !glob::any("-*|(|!", &it.text)).count());
    let here = [Value::written(".")];
    let starts = if starts.is_empty() { &here } else { starts };

    // Grouping is not tracked: an action is taken to apply to every alternative before it.
    let mut earlier = Vec::new();
    let mut current = Alternative::default();
    let (mut negated, mut negated_group, mut formats) = (false, false, false);
    let mut output = Value::default();
    let mut words = expression.iter();
    while let Some(word) = words.next() {
        let holds = !std::mem::take(&mut negated) && !negated_group;
        match word.text.as_str() {
            "!" | "-not" => negated = true,
            "(" => negated_group = !holds,
            "-o" | "-or" | "," => {
                earlier.extend(Some(std::mem::take(&mut current)).filter(|it| !it.pruned))
            }
            "-name" | "-iname" => current.name = words.next().filter(|_| holds).or(current.name),
            "-path" | "-ipath" | "-wholename" => {
                current.name =
                    current.name.or(words.next().filter(|it| holds && it.text.starts_with("*/")))
            }
            "-size" => {
                current.only_empty |=
                    words.next().is_some_and(|it| holds && glob::any("0|0c", &it.text))
            }
            "-empty" => current.only_empty = holds,
            "-prune" => current.pruned = true,
            "-printf" | "-ls" => formats = true,
            "-delete" => {
                let holding_data = earlier.iter().chain([&current]).filter(|it| !it.only_empty);
                for path in matches(judge, starts, holding_data) {
                    judge.delete(&shell.path(&path.text));
                }
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command: Vec<_> =
                    words.by_ref().take_while(|it| it.text != ";" && it.text != "+").collect();
                let mut child = judge.fork(shell);
                if word.text.ends_with("dir") {
                    child.cwd.text = shell.path(&format!("{}/**", Value::joined(starts).text));
                }
                let removes = command.first().is_some_and(|it| file_name(&it.text) == "rm");
                let found =
                    earlier.iter().chain([&current]).filter(|it| !(removes && it.only_empty));
                for path in matches(judge, starts, found) {
                    let path = path.with_text(shell.path(&path.text));
                    let command =
                        super::wrappers::substitute(judge, command.iter().copied(), "{}", &path);
                    output.push(&judge.call(&command, &mut child, input));
                }
            }
            _ => {}
        }
    }
    for path in matches(judge, starts, earlier.iter().chain([&current])) {
        output.push(&path.with_text(format!("{}\n", path.text)));
    }
    (!formats).then_some(output)
}

/// Judged as the `find` that does the same.
pub(super) fn fd(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let runs = call.words.iter().position(|it| glob::any("-x|-X|--exec|--exec-batch", &it.text));
    let (own, command) = call.words.split_at(runs.unwrap_or(call.words.len()));
    let own = Call::new(own)?;
    let name = match own.values("-e|--extension").collect::<Vec<_>>()[..] {
        [extension] => format!("*.{}", extension.text),
        _ => own.operand(0).trim_matches(['^', '$']).replace('\\', ""),
    };
    let mut words = vec![Value::written("find")];
    words.extend(own.operands().skip(1).cloned());
    words.extend(["-name", if name.len() < 2 { "*" } else { &name }].map(Value::written));
    if let [_, command @ ..] = command {
        let placeholder =
            (!command.iter().any(|it| it.text.contains("{}"))).then(|| Value::written("{}"));
        words.extend(
            [Value::written("-exec")].into_iter().chain(command.iter().cloned()).chain(placeholder),
        );
    }
    find(judge, &Call::new(&words)?, shell, input)
}

fn matches<'a>(
    judge: &mut Judge,
    starts: &[Value],
    alternatives: impl Iterator<Item = &'a Alternative<'a>>,
) -> Vec<Value> {
    let paths = alternatives.flat_map(|alternative| {
        let name = alternative.name.filter(|name| name.is_known()).map_or("*", |name| &name.text);
        starts.iter().map(move |start| start.with_text(format!("{}/**/{name}", start.text)))
    });
    paths.take_while(|path| judge.spend(path.text.len() + STEP)).collect()
}
