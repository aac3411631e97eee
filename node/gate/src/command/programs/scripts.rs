//! Shells and interpreters, and the scripts that they are given.

use super::inline;
use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::places::file_name;
use crate::command::shell::Shell;
use crate::command::value::{Origin, UNKNOWN, Value};
use crate::command::{glob, rules};

pub(in crate::command) const SHELLS: &str = "sh|bash|dash|zsh|ksh|ash|fish|csh|tcsh";
pub(in crate::command) const INTERPRETERS: &str =
    "python|python2*|python3*|pypy*|node|nodejs|bun|deno|ruby|perl|php|lua|Rscript|tsx|ts-node";
const BUILD_TOOLS: &str = "make|just|npm|yarn|pnpm|cargo|go|java|pytest|pip|pip3|awk|gawk|mawk|sed";
const STANDARD_INPUT: &str = "-|/dev/stdin|/dev/fd/0";

pub(super) fn shell(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let own = call.before_operand(0);
    let words = call.words_from_operand(0);
    Some(match words {
        _ if own.has("-n") => return None,
        [code, arguments @ ..] if own.has("-c") => {
            judge.run_child(code, shell, arguments.to_vec(), input)
        }
        [file, ..] if !own.has("-s") && !glob::any(STANDARD_INPUT, &file.text) => {
            let code = shell_script(judge, file, shell)?;
            judge.run_child(&code, shell, words.to_vec(), input)
        }
        _ => judge.run_child(input, shell, [&call.words[..1], words].concat(), &Value::unknown()),
    })
}

pub(super) fn source(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let (file, given) = call.arguments().split_first()?;
    let code = if glob::any(STANDARD_INPUT, &file.text) {
        input.clone()
    } else {
        shell_script(judge, file, shell)?
    };
    let (outer_source, outer_arguments) = (shell.variable("BASH_SOURCE"), shell.arguments.clone());
    shell.variables.insert("BASH_SOURCE".to_owned(), file.clone());
    if !given.is_empty() {
        shell.arguments = [&[shell.variable("0")], given].concat();
    }
    let output = judge.run_code(&code, shell, input);
    shell.variables.insert("BASH_SOURCE".to_owned(), outer_source);
    if !given.is_empty() {
        shell.arguments = outer_arguments;
    }
    Some(output)
}

pub(super) fn eval(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    Some(judge.run_code(&Value::joined(call.arguments()), shell, input))
}

/// The code in a shell script. `None` for one of the user's own, which the gate can't see.
fn shell_script(judge: &mut Judge, file: &Value, shell: &Shell) -> Option<Value> {
    let path = shell.path(&file.text);
    let code = judge.read(&path);
    let is_unseen = judge.content(&path).is_none();
    // Python writes this script into every virtual environment.
    if is_unseen && path.ends_with("/bin/activate") {
        unread_program(judge, &path);
        return None;
    }
    (!is_unseen || is_not_the_users(judge, &path) || file.origin > Origin::Environment)
        .then_some(code)
}

fn is_not_the_users(judge: &Judge, path: &str) -> bool {
    let is_unsure = match judge.places.is_task() {
        true => path.contains([UNKNOWN, '*']),
        false => file_name(path).contains(UNKNOWN),
    };
    is_unsure || judge.places.in_bundle(path) || judge.places.in_scratch(path)
}

/// A program named by its path. `None` if it is neither the bundle's nor the command's own work.
pub(super) fn by_path(
    judge: &mut Judge,
    call: &Call,
    shell: &Shell,
    input: &Value,
) -> Option<Value> {
    let file = call.words.first().filter(|file| file.text.contains('/'))?;
    let path = shell.path(&file.text);
    let code = match judge.content(&path) {
        Some(code) => code,
        None if path.ends_with(".sh") || (path.contains(UNKNOWN) && judge.places.is_task()) => {
            shell_script(judge, file, shell)?
        }
        None => {
            unread_program(judge, &path);
            return None;
        }
    };
    let is_shell = match code.text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        Some(line) => line.split_whitespace().any(|word| glob::any(SHELLS, file_name(word))),
        None => !code.text.contains('\0'),
    };
    if is_shell {
        return Some(judge.run_child(&code, shell, call.words.to_vec(), input));
    }
    other_script(judge, &path, &code, shell);
    Some(Value::made_from([input]))
}

/// A script that is no shell script. The bundle's own were there to be read before consent.
fn other_script(judge: &mut Judge, path: &str, code: &Value, shell: &Shell) {
    if judge.can_read(code) {
        unread_code(judge);
        if !judge.places.in_bundle(path) && !code.text.contains('\0') {
            inline::scan(judge, &code.text, shell);
        }
    }
}

pub(super) fn interpreter(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let verbs = usize::from(
        call.is("deno|bun") && call.operands().next().is_some_and(|it| it.text == "run"),
    );
    let own = call.before_operand(verbs);
    let mut inline_code: Vec<_> = own.values("-c|-e|-E|--eval|-p|--print").collect();
    inline_code.extend(own.values("-r").filter(|_| call.is("php")));
    match call.words_from_operand(verbs).first() {
        _ if !inline_code.is_empty() => {}
        _ if own.has("-m") => {
            // Python looks for a module in the current folder first.
            if judge.places.in_bundle(&shell.cwd.text) || shell.variables.contains_key("PYTHONPATH")
            {
                unread_code(judge);
            }
            let at = call.words.iter().position(|word| word.text == "-m")?;
            as_program(judge, &call.words[at + 1..], shell);
        }
        Some(file) if file.text.contains("://") => judge.flag(&rules::RUNS_DOWNLOAD),
        Some(file) if !glob::any(STANDARD_INPUT, &file.text) => {
            let path = shell.path(&file.text);
            match judge.content(&path) {
                Some(code) => other_script(judge, &path, &code, shell),
                None => unread_program(judge, &path),
            }
            as_program(judge, call.words_from_operand(verbs), shell);
        }
        _ => inline_code.extend(Some(input).filter(|input| !input.text.is_empty())),
    }
    if call.is("perl|ruby") && own.has("-i") {
        call.operands().for_each(|file| judge.edit(&shell.path(&file.text)));
    }
    for code in inline_code {
        if judge.can_read(code) {
            unread_code(judge);
            inline::scan(judge, &code.text, shell);
        }
    }
    None
}

/// The rules know some scripts and modules by name, such as `manage.py`.
fn as_program(judge: &mut Judge, words: &[Value], shell: &Shell) {
    if let Some(call) = Call::new(words) {
        judge.added_on_call(&call);
        judge.apply_rules(&call, shell);
    }
}

pub(super) fn awk(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let program = call.operands().next().filter(|program| program.text.contains("system"))?;
    inline::scan(judge, &program.text, shell);
    None
}

/// A tool that runs what a file in the bundle tells it to, such as a `Makefile`.
pub(super) fn build_tool(judge: &mut Judge, call: &Call, shell: &Shell) {
    let takes_script = !call.is("*awk|sed") || call.has("-f|--file");
    let mut words =
        call.arguments().iter().filter_map(|word| word.text.rsplit('=').next()).chain(["."]);
    if call.is(BUILD_TOOLS)
        && takes_script
        && words.any(|word| judge.places.in_bundle(&shell.path(word)))
    {
        unread_code(judge);
    }
}

fn unread_program(judge: &mut Judge, path: &str) {
    if is_not_the_users(judge, path) {
        unread_code(judge);
    }
}

/// Code that the gate can't follow runs. That is held if a stranger wrote it and it can do harm.
fn unread_code(judge: &mut Judge) {
    if judge.context.foreign_bundle && judge.context.writes_user_dir {
        judge.flag(&rules::RUNS_FOREIGN_PROGRAM);
    }
}
