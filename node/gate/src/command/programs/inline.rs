//! Code in Python, JavaScript, Ruby, Perl, PHP and awk.
//!
//! It is split into names and strings, not parsed: enough to tell a call of `rmtree` from a
//! string that mentions it, and to find the path or command that the call is given.

use std::collections::BTreeMap;

use super::databases::loses_data;
use super::tokens::Token::{self, Name, Sign, Text};
use super::tokens::tokens;
use crate::command::access::Write;
use crate::command::address::Address;
use crate::command::judge::{Judge, STEP};
use crate::command::shell::{Shell, is_secret};
use crate::command::value::Value;
use crate::command::{glob, rules};

const DELETES: &str = "*rmtree|os.remove|*.unlink|unlink|*unlinkSync|*rmSync|*rmdirSync|*.rm|*.rm_r|*.rm_rf|*.rm_f|File.delete\
    |Deno.remove*|*.removeSync|rimraf*";
const SPAWNS: &str = "system|*.system|popen|*.popen|subprocess.run|subprocess.*call|subprocess.*output|*Popen|*execSync|*spawnSync\
    |*execFileSync|child_process.*|shell_exec|passthru|pty.spawn";
const EVALUATES: &str = "eval|exec";
const FETCHES: &str = "*urlopen|requests.get|httpx.get|fetch|http.get|https.get|socket.socket";
const SENDS: &str = "requests.post|requests.put|requests.patch|requests.delete|httpx.post";
const WRITES: &str =
    "*writeFileSync|*.writeFile|File.write|file_put_contents|*.write_text|*.write_bytes";
const READS: &str =
    "*open|*.read|*readFile*|*.read_text|*.read_bytes|*expanduser|file_get_contents|dotenv_values";
const PRINTS: &str = "print|console.log|puts|pprint";
/// How far into a call its arguments are looked for.
const MAX_ARGUMENTS: usize = 64;

/// The names that were given a plain string, a path or a temporary file.
type Known<'a> = BTreeMap<&'a str, Value>;

pub(super) fn scan(judge: &mut Judge, code: &str, shell: &Shell) {
    if !judge.spend(code.len() * STEP / 16) {
        return;
    }
    let tokens = tokens(code);
    let fetches = tokens.iter().any(|it| matches!(it, Name(name) if glob::any(FETCHES, name)));
    let mut known = Known::from([("sys.executable", Value::written("python3"))]);
    for at in 0..tokens.len() {
        let rest = &tokens[at..tokens.len().min(at + MAX_ARGUMENTS)];
        let (name, strings) = match rest {
            [Name(name), Sign('='), value @ ..] => {
                let value = assigned(value);
                known.insert(name, value);
                continue;
            }
            [Name("for"), Name(name), ..] | [Name("as"), Name(name), ..] => {
                known.remove(name);
                continue;
            }
            // Its calls are out of sight under the new name.
            [Name(name @ ("rmtree" | "unlink" | "remove" | "system")), Name("as"), ..] => {
                (if *name == "remove" { "unlink" } else { *name }, Vec::new())
            }
            [Name("Path" | "pathlib.Path"), Sign('('), Text(path), Sign(')'), Name(method), ..] => {
                (*method, vec![path.clone()])
            }
            [Name(".unlink" | ".write_text" | ".write_bytes"), ..]
                if is_after_path(&tokens[..at]) =>
            {
                continue;
            }
            [Name(name), Sign('('), arguments @ ..]
            | [Name(name @ ("unlink" | "system")), arguments @ ..] => {
                if glob::any(PRINTS, name) && shows_secret(arguments) {
                    judge.flag(&rules::SHOWS_SECRET);
                }
                match name.rsplit_once('.') {
                    Some((path, "write_text" | "write_bytes" | "read_text" | "unlink"))
                        if !glob::any("os|fs|*.promises|File", path) =>
                    {
                        (*name, Vec::from_iter(known.get(path).cloned()))
                    }
                    _ => (*name, leading_strings(arguments, &known)),
                }
            }
            _ => continue,
        };
        let first = strings.first().cloned().unwrap_or_else(Value::unknown);
        if glob::any(EVALUATES, name) && first.is_known() && code.contains("child_process") {
            act(judge, "system", &first, &strings, shell);
        } else if glob::any(EVALUATES, name) {
            judge.can_read(&if fetches { Value::download() } else { Value::unknown() });
        } else if glob::any("*.execute|*.executescript|*.query|*.exec", name) {
            if loses_data(&first.text) && !code.contains(":memory:") {
                judge.flag(&rules::DROPS_DATA);
            }
        } else if name == "os.dup2" && fetches {
            judge.flag(&rules::RUNS_DOWNLOAD);
        } else {
            act(judge, name, &first, &strings, shell);
        }
    }
}

/// Judges a call that works on files, runs a program or makes a request.
fn act(judge: &mut Judge, name: &str, first: &Value, strings: &[Value], shell: &Shell) {
    let path = shell.path(&first.text);
    let mode = strings.get(1).filter(|_| name == "open").map_or("", |mode| &mode.text);
    if glob::any(DELETES, name) {
        judge.delete(&path);
    } else if glob::any(SPAWNS, name) && name != "platform.system" {
        match strings {
            [] | [_] => judge.run_child(first, shell, Vec::new(), &Value::default()),
            words => {
                let mut child = judge.fork(shell);
                judge.call(words, &mut child, &Value::default())
            }
        };
    } else if first.text.starts_with("http") && first.text.contains("://") {
        let address = Address::of(&first.text);
        judge.visit(&address);
        if address.sets_up_node() {
            judge.flag(&rules::CHANGES_GATE);
        } else if glob::any(SENDS, name) && !address.is_local() {
            judge.flag(&rules::SENDS);
        }
    } else if glob::any(SENDS, name) {
        judge.flag(&rules::SENDS);
    } else if glob::any(WRITES, name) || mode.starts_with(['w', 'a']) {
        judge.overwrite(&path, if mode.starts_with('a') { Write::Append } else { Write::Replace });
        judge.edit(&path);
    } else if glob::any(READS, name) {
        judge.look_at(&path);
    }
}

fn is_after_path(before: &[Token]) -> bool {
    matches!(before, [.., Name("Path" | "pathlib.Path"), Sign('('), Text(_), Sign(')')])
}

fn assigned(value: &[Token]) -> Value {
    match value {
        [Text(_), Sign('+' | '%' | '/'), ..] | [_, _, _, _, Sign('/'), ..] => Value::unknown(),
        [Text(text), ..]
        | [
            Name("Path" | "pathlib.Path" | "os.path.expanduser"),
            Sign('('),
            Text(text),
            Sign(')'),
            ..,
        ] => text.clone(),
        [Name(maker), ..] if glob::any("*mkdtemp*|*mktemp", maker) => {
            Value::written("/tmp/tmp.XXXXXX")
        }
        _ => Value::unknown(),
    }
}

/// Whether the first of these arguments is a credential from the environment, or all of it.
fn shows_secret(arguments: &[Token]) -> bool {
    match arguments {
        [Name("os.environ" | "process.env"), Sign(')'), ..] => true,
        [Name(source), Sign('(' | '['), Text(name), _, Sign(')'), ..] => {
            glob::any("*environ*|*getenv|ENV|process.env", source) && is_secret(&name.text)
        }
        [Name(name), Sign(')'), ..] => name.strip_prefix("process.env.").is_some_and(is_secret),
        _ => false,
    }
}

/// The arguments of a call as far as they are plain strings, then one unknown if more follow.
fn leading_strings(mut tokens: &[Token], known: &Known) -> Vec<Value> {
    let mut strings = Vec::new();
    loop {
        match tokens {
            [Text(text), Sign(',' | ')' | ']' | ';'), ..] | [Text(text)] => {
                strings.push(text.clone())
            }
            [Name(name), Sign(',' | ')' | ']'), ..] => {
                strings.push(known.get(name).cloned().unwrap_or_else(Value::unknown))
            }
            [Sign('[' | ','), ..] => {}
            [] | [Sign(')' | ']' | ';' | '{'), ..] | [Name(_), Sign('='), ..] => return strings,
            _ => {
                strings.push(Value::unknown());
                return strings;
            }
        }
        tokens = &tokens[1..];
    }
}
