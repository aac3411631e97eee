//! Programs that do much else, and have a subcommand that runs a command.

use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{glob, rules};

pub(super) const IN_PROJECT: &str = "uv|poetry|pipenv|pipx|pdm|hatch|rye|pixi|conda|mamba|micromamba|bundle|npm|pnpm|yarn|heroku|railway";
pub(super) const AFTER_DASHES: &str =
    "aws-vault|op|doppler|infisical|chamber|mise|lxc|incus|multipass";

/// `docker exec NAME …`, `docker run IMAGE …`, `kubectl exec NAME …` and their kin.
pub(super) fn container(
    judge: &mut Judge,
    call: &Call,
    _: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let verb = call.operands().take(6).position(|it| glob::any("exec|run|rsh", &it.text))?;
    let command = match call.is("kubectl|oc") {
        true => dashed(call).unwrap_or(call.words_from_operand(verb + 2)),
        false => call.words_from_operand(verb + 2),
    };
    Some(judge.call(command, &mut Shell::elsewhere(), input)).filter(|_| !command.is_empty())
}

/// `uv run …`, `bundle exec …`, and `yarn …` with a program of the project.
pub(super) fn in_project(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let command = match call.operand(0) {
        "run" if call.is("npm|pnpm|yarn") => return None,
        "run" | "exec" | "dlx" | "x" => call.words_from_operand(1),
        "prisma" | "rimraf" | "knex" | "sequelize" | "typeorm" | "drizzle-kit" | "supabase"
        | "wrangler" | "cdk" => call.words_from_operand(0),
        _ => return None,
    };
    if command.first()?.text.contains("://") {
        judge.flag(&rules::RUNS_DOWNLOAD);
    }
    Some(judge.call(command, shell, input))
}

pub(super) fn after_dashes(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    Some(judge.call(dashed(call)?, shell, input))
}

fn dashed<'a>(call: &Call<'a>) -> Option<&'a [Value]> {
    call.words.splitn(2, |word| word.text == "--").nth(1)
}

/// What `tmux` or `screen` starts, or types into a shell.
pub(super) fn terminal(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let words = match call.operand(0) {
        _ if call.is("screen") => Some(call.words_from_operand(0)).filter(|_| call.has("-m"))?,
        "new" | "new-session" | "new-window" | "split-window" | "send" | "send-keys" => {
            call.words_from_operand(1)
        }
        _ => return None,
    };
    match words.split(|it| glob::any("Enter|C-m", &it.text)).next()? {
        [code] => judge.run_child(code, shell, Vec::new(), input),
        command => {
            let mut child = judge.fork(shell);
            judge.call(command, &mut child, input)
        }
    };
    None
}

/// `ansible HOSTS -a COMMAND`.
pub(super) fn ansible(
    judge: &mut Judge,
    call: &Call,
    _: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let (_, code) = call.operands_after().find(|it| matches!(it.0, "-a" | "--args"))?;
    judge.run_child(code, &Shell::elsewhere(), Vec::new(), input);
    None
}

/// `at` runs its input.
pub(super) fn later(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    judge.run_child(input, shell, call.words[..1].to_vec(), &Value::default());
    None
}
