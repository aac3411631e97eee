//! Programs that print a name, a number or settings, which later commands use.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::places::{self, file_name};
use crate::command::rules::pattern;
use crate::command::shell::Shell;
use crate::command::value::{UNKNOWN, Value};

pub(super) const PROGRAMS: &str = ":|true|pwd|date|seq|whoami|id|hostname|uname|nproc|uuidgen|mktemp|dirname|basename|realpath|readlink|which";

/// Calls that print where a tool keeps its files.
const FOLDERS: &[&str] = &[
    "go|poetry env",
    "npm|pnpm|yarn bin|root|prefix",
    "brew|rustc|xcrun --prefix|--print|--find",
    "pyenv|rbenv|asdf|rustup root|prefix|which|where",
    "conda info --base",
];
/// Calls that print code for `eval`, to set up the shell for a tool that the user installed.
const SHELL_SETUP: &[&str] = &[
    "ssh-agent|dircolors|lesspipe|keychain|register-python-argcomplete",
    "*env|starship|zoxide|atuin|direnv|mise|rtx|fnm|opam|docker-machine init|hook|export|activate|env",
    "brew|minikube|conda|mamba|micromamba shellenv|docker-env|shell|shell.*",
    "kubectl|helm|gh|npm|pip|docker|rustup|kind|bundlefabric completion|completions",
];

pub(super) fn setting(judge: &Judge, call: &Call) -> Option<Value> {
    let is_among = |patterns: &[&str]| patterns.iter().any(|it| pattern::matches(it, call));
    if pattern::matches("git rev-parse --show-toplevel !-C", call) {
        Some(Value::written(&judge.places.root))
    } else if is_among(FOLDERS) {
        Some(Value::of_environment(UNKNOWN))
    } else {
        is_among(SHELL_SETUP).then(|| Value::written("# settings\n"))
    }
}

pub(super) fn print(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let operands: Vec<_> = call.operands().collect();
    let mut printed = match (call.program, &operands[..]) {
        (":" | "true", _) => return Some(Value::default()),
        ("pwd", _) => shell.cwd.clone(),
        ("whoami" | "id" | "hostname" | "uname" | "nproc" | "uuidgen", _) => {
            Value::of_environment("*")
        }
        // Their formats can spell anything.
        ("date" | "seq", _)
            if !call.has("-f|-s")
                && operands.iter().all(|it| {
                    !it.text.contains(['/', ' ', ';', '&', '|', '>', '$', '`'])
                        && !it.text.contains("%n")
                }) =>
        {
            Value::of_environment("*")
        }
        ("date", _) if operands.iter().all(|it| !it.text.contains('/')) => {
            Value::unknown().with_text("*")
        }
        ("which", [program]) => program.with_text(places::resolve("/usr/local/bin", &program.text)),
        ("mktemp", templates) => {
            let folder = call
                .values("-p|--tmpdir")
                .next()
                .cloned()
                .unwrap_or_else(|| shell.variable("TMPDIR"));
            match templates {
                [template] if !call.has("-p|-t|--tmpdir") && template.text.contains("XXX") => {
                    judge.places.made.insert(shell.path(&template.text));
                    (*template).clone()
                }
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
