//! What `git` does that its options alone do not tell.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{glob, places, rules};

pub(super) fn git(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let folder = folder(call, shell);
    let paths = call.operands().skip(1).map(|it| it.text.rsplit(':').next().unwrap_or_default());
    let paths = Vec::from_iter(paths.map(|it| places::resolve(&folder, it)));
    let code = match (call.operand(0), call.operand(1)) {
        ("submodule", "foreach") | ("bisect", "run") => {
            Some(Value::joined(call.words_from_operand(2)))
        }
        ("rebase", _) => call
            .values("--exec")
            .chain(call.operands_after().filter(|it| it.0 == "-x").map(|it| it.1))
            .next()
            .cloned(),
        _ => call.values("-c").find_map(|it| Some(it.with_text(it.text.split_once("=!")?.1))),
    };
    if let Some(code) = code {
        judge.run_child(&code, shell, Vec::new(), input);
    }
    match call.operand(0) {
        "show" | "diff" | "add" | "cat-file" | "blame" if !call.has("--stat|--name-*") => {
            paths.iter().for_each(|path| judge.look_at(path));
        }
        "mv" | "rm" if !call.has("--cached") => paths.iter().for_each(|path| judge.edit(path)),
        "checkout" if restores_files(judge, call, &paths) && !is_temporary(judge, call, shell) => {
            judge.flag(&rules::DISCARDS_WORK);
        }
        _ => {}
    }
    None
}

/// Whether `git checkout` is given files and not just a branch.
fn restores_files(judge: &Judge, call: &Call, paths: &[String]) -> bool {
    let has_extension = |path: &str| {
        let extension = places::file_name(path).rsplit_once('.').map_or("", |it| it.1);
        extension.len() > 1 && extension.bytes().all(|it| it.is_ascii_alphabetic())
    };
    !call.has("-b|-B|-t|-p|--track|--orphan|--detach|--ours|--theirs|--help")
        && match paths {
            [path] => judge
                .exists(path)
                .unwrap_or(has_extension(path) || glob::any("*/", call.operand(1))),
            paths => !paths.is_empty(),
        }
}

fn folder(call: &Call, shell: &Shell) -> String {
    call.values("-C").fold(shell.cwd.text.clone(), |cwd, it| places::resolve(&cwd, &it.text))
}

/// Whether this call works in the scratch folder or a temporary one.
pub(super) fn is_temporary(judge: &Judge, call: &Call, shell: &Shell) -> bool {
    let folder = folder(call, shell);
    let points_elsewhere = call.has("--git-dir|--work-tree|-c")
        || call.operands().any(|it| judge.places.is_user_data(&places::resolve(&folder, &it.text)))
        || shell.exported.iter().any(|name| name.starts_with("GIT_"));
    judge.places.is_temporary(&folder) && !points_elsewhere
}
