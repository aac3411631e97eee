//! One-liners in Python, JavaScript, Ruby, Perl, PHP and awk.
//!
//! These are split into names and strings, not parsed: enough to tell a call of `rmtree` from a
//! string that mentions it, and to find the path or command that the call is given.

use crate::command::judge::{Judge, Write};
use crate::command::shell::Shell;
use crate::command::value::{Origin, UNKNOWN, Value};
use crate::command::{glob, places, rules};

const DELETES: &str = "*rmtree|os.remove|*.unlink|unlink|*unlinkSync|*rmSync|*rmdirSync|fs.rm|*.rm_r|*.rm_rf|File.delete";
const SPAWNS: &str = "system|*.system|popen|*.popen|subprocess.*|*execSync|*spawnSync|*execFileSync|shell_exec|passthru";
const EVALUATES: &str = "eval|exec";
const FETCHES: &str = "*urlopen|requests.get|fetch|http.get|https.get";
const SENDS: &str = "requests.post|requests.put|requests.patch|requests.delete";
const WRITES: &str = "*writeFileSync|*.writeFile|File.write|file_put_contents";

enum Token<'a> {
    Name(&'a str),
    /// A string, or unknown if something is interpolated in it.
    Text(Value),
    Sign(char),
}

pub(super) fn scan(judge: &mut Judge, code: &str, shell: &Shell) {
    let tokens = tokens(code);
    let names =
        |list| tokens.iter().any(|it| matches!(it, Token::Name(name) if glob::any(list, name)));
    let origin = if names(FETCHES) { Origin::Network } else { Origin::Computed };
    for (at, token) in tokens.iter().enumerate() {
        let (name, arguments) = match (token, &tokens[at + 1..]) {
            (Token::Name(name), [Token::Sign('('), arguments @ ..]) => (*name, arguments),
            (Token::Name(name @ ("unlink" | "system")), arguments) => (*name, arguments),
            _ => continue,
        };
        let strings = leading_strings(arguments);
        let first = strings.first().cloned().unwrap_or_else(Value::unknown);
        let path = shell.path(&first.text);
        let mode = strings.get(1).map_or("", |mode| &mode.text);
        if glob::any(DELETES, name) {
            judge.delete(&path);
        } else if glob::any(SPAWNS, name) && name != "platform.system" {
            match &strings[..] {
                [] | [_] => judge.run_child(&first, shell, Vec::new(), &Value::default()),
                words => {
                    let mut child = judge.fork(shell);
                    judge.call(words, &mut child, &Value::default())
                }
            };
        } else if glob::any(EVALUATES, name) {
            judge.can_read(&Value { origin, ..Value::unknown() });
        } else if glob::any(SENDS, name) {
            judge.flag(&rules::SENDS);
        } else if glob::any(WRITES, name) || (name == "open" && mode.starts_with('w')) {
            judge.write(&path, Write::Replace, &Value::unknown());
        } else if glob::any("*open|*read*|*Path|*expanduser|file_get_contents", name)
            && places::is_credential(&path)
        {
            judge.flag(&rules::READS_CREDENTIALS);
        }
    }
}

/// The arguments of a call as far as they are plain strings, then one unknown if more follow.
fn leading_strings(mut tokens: &[Token]) -> Vec<Value> {
    let mut strings = Vec::new();
    loop {
        match tokens {
            [Token::Text(text), Token::Sign(',' | ')' | ']' | ';'), ..] | [Token::Text(text)] => {
                strings.push(text.clone());
            }
            [Token::Sign('[' | ','), ..] => {}
            []
            | [Token::Sign(')' | ']' | ';' | '{'), ..]
            | [Token::Name(_), Token::Sign('='), ..] => return strings,
            [Token::Name(_), Token::Sign(','), Token::Text(mode), ..] if strings.is_empty() => {
                return vec![Value::unknown(), mode.clone()];
            }
            _ => {
                strings.push(Value::unknown());
                return strings;
            }
        }
        tokens = &tokens[1..];
    }
}

fn tokens(code: &str) -> Vec<Token<'_>> {
    let is_name = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if is_name(first) {
            length = rest.find(|it| !is_name(it)).unwrap_or(rest.len());
            tokens.push(Token::Name(&rest[..length]));
        } else if let Some(text) = string(rest, first) {
            length = text.len() + 2;
            let interpolates =
                text.contains([UNKNOWN, '\\']) || text.contains("#{") || text.contains("${");
            tokens.push(Token::Text(if interpolates {
                Value::unknown()
            } else {
                Value::written(text)
            }));
        } else {
            tokens.push(Token::Sign(first));
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The inside of the string that `code` starts with. It must end on the same line, or an
/// apostrophe in a comment would hide the code after it.
fn string(code: &str, quote: char) -> Option<&str> {
    let inside = code.strip_prefix(['"', '\'', '`'])?;
    let mut escaped = false;
    let end = inside.find(|it| {
        let ends = it == '\n' || (it == quote && !escaped);
        escaped = it == '\\' && !escaped;
        ends
    })?;
    inside[end..].starts_with(quote).then(|| &inside[..end])
}
