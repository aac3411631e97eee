//! Database clients, judged by the statements in their arguments and on their input.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{glob, rules};

pub(super) const CLIENTS: &str = "psql|mysql|mariadb|sqlite3|duckdb|clickhouse-client|sqlcmd|cqlsh|mongo|mongosh\
    |pgcli|mycli|usql|clickhouse|cockroach|snowsql|trino|sqlplus|influx|cypher-shell|bq|turso|wrangler|redis-cli";

/// What holds data, and what does not, after `DROP`.
const DATA: &str = "table|database|schema|keyspace|column|owned|measurement|series|partition";
const NO_DATA: &str =
    "constraint|default|not|index|key|foreign|primary|check|cascade|set|restrict|no";
const MONGO: [&str; 5] = [".drop(", ".dropdatabase(", ".deletemany(", ".deleteone(", ".remove("];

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
        let script = script.as_ref().map_or(text, |script| &script.text);
        if loses_data(script) {
            judge.flag(&rules::DROPS_DATA);
        }
        if any_statement(script, grants_rights) {
            judge.flag(&rules::GRANTS_DATA);
        }
    }
    None
}

/// `test` gets each statement, in lower case and without its strings, and its words.
fn any_statement(statements: &str, test: impl Fn(&str, &[&str]) -> bool) -> bool {
    let lines = statements.lines().filter(|line| !line.trim_start().starts_with("--"));
    let text = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let outside_strings: String = text.split('\'').step_by(2).collect();
    outside_strings.split(';').any(|statement| {
        let words = statement.split(|it: char| !it.is_alphanumeric() && it != '_');
        test(statement, &Vec::from_iter(words.filter(|it| !it.is_empty())))
    })
}

fn grants_rights(_: &str, words: &[&str]) -> bool {
    match words {
        ["grant", "all" | "super" | "dba", ..] => true,
        ["alter" | "create", "role" | "user", rest @ ..] => {
            rest.iter().any(|it| glob::any("superuser|createrole|bypassrls", it))
        }
        _ => false,
    }
}

pub(super) fn loses_data(statements: &str) -> bool {
    any_statement(statements, |statement, words| match words[..] {
        ["truncate", _, ..] | ["flushall" | "flushdb", ..] => true,
        ["explain", second, ..] if second != "analyze" => false,
        ["update", ..] => words.contains(&"set") && !words.contains(&"where"),
        ["alter", "table", ..] => words
            .windows(2)
            .any(|it| matches!(it[0], "drop" | "delete") && !glob::any(NO_DATA, it[1])),
        _ if statement.contains("db.") && MONGO.iter().any(|it| statement.contains(it)) => true,
        _ => words.windows(2).any(|pair| match pair {
            ["drop", what] => glob::any(DATA, what),
            pair => {
                matches!(pair, ["delete", "from"] | ["detach", "delete"] | ["truncate", "table"])
            }
        }),
    })
}
