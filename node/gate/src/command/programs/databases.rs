//! Database clients, judged by the statements in their arguments and on their input.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{glob, rules};

pub(super) const CLIENTS: &str =
    "psql|mysql|mariadb|sqlite3|duckdb|clickhouse-client|sqlcmd|cqlsh|mongo|mongosh";

pub(super) fn query(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let file = call.operands().next().filter(|_| call.is("sqlite3|duckdb"));
    if file.is_some_and(|it| {
        it.text == ":memory:" || !judge.places.is_user_data(&shell.path(&it.text))
    }) {
        return None;
    }
    for word in call.arguments().iter().chain([input]) {
        let text = match word.text.split_once('=') {
            Some((option, value)) if option.starts_with("--") && !option.contains(' ') => value,
            _ => {
                word.text.strip_prefix("-c").or(word.text.strip_prefix("-e")).unwrap_or(&word.text)
            }
        };
        let script = judge.content(&shell.path(text));
        if loses_data(script.as_ref().map_or(text, |script| &script.text)) {
            judge.flag(&rules::DROPS_DATA);
        }
    }
    None
}

fn loses_data(statements: &str) -> bool {
    let lines = statements.lines().filter(|line| !line.trim_start().starts_with("--"));
    let text = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let outside_strings: String = text.split('\'').step_by(2).collect();
    outside_strings.split(';').any(|statement| {
        let words: Vec<_> = statement
            .split(|it: char| !it.is_alphanumeric() && it != '_')
            .filter(|it| !it.is_empty())
            .collect();
        match words[..] {
            ["truncate", ..] => true,
            ["update", ..] => !words.contains(&"where"),
            ["db", ..] => words
                .iter()
                .any(|it| glob::any("drop|dropdatabase|deletemany|deleteone|remove", it)),
            _ => words.windows(2).any(|pair| {
                matches!(
                    pair,
                    ["delete", "from"]
                        | ["drop", "table" | "database" | "schema" | "keyspace" | "column"]
                )
            }),
        }
    })
}
