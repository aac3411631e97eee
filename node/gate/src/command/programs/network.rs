//! Programs that fetch from other machines, send to them, or run commands there.

use crate::command::call::Call;
use crate::command::judge::{Judge, Write};
use crate::command::places::{self, file_name};
use crate::command::shell::Shell;
use crate::command::value::{Origin, Value};
use crate::command::{glob, rules};

pub(super) const SENDERS: &str =
    "curl|wget|http|https|nc|ncat|netcat|socat|ssh|mail|mailx|sendmail|dig|nslookup";

pub(super) fn fetch(judge: &mut Judge, call: &Call, shell: &mut Shell, _: &Value) -> Option<Value> {
    let download = Value { origin: Origin::Network, ..Value::unknown() };
    let changes = |method: &Value| !glob::any("GET|HEAD|OPTIONS", &method.text.to_uppercase());
    if call.values("-X|--request|--method").any(changes) {
        judge.flag(&rules::SENDS);
    } else if rules::matching(call).next().is_none() {
        judge.read_untrusted = true;
    }
    let named: Vec<_> = call.values("-o|--output|-O|--output-document").collect();
    for file in named.iter().filter(|file| file.text != "-") {
        judge.write(&shell.path(&file.text), Write::Replace, &download);
    }
    if named.is_empty() && (call.is("wget") || call.has("-O|--remote-name")) {
        let folder = shell.path(call.values("-P").next().map_or(".", |folder| &folder.text));
        for url in call.operands().filter_map(|url| url.text.split(['?', '#']).next()) {
            // wget picks another name if this one is taken.
            let write = if call.is("wget") { Write::Append } else { Write::Replace };
            judge.write(&places::resolve(&folder, file_name(url)), write, &download);
        }
    }
    Some(download)
}

pub(super) fn transfer(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    if call.is("rsync") && call.has("-n|--dry-run") {
        return None;
    }
    let mut sources = call.operands();
    let destination = sources.next_back()?;
    let is_remote = destination.text.split('/').next().is_some_and(|host| host.contains(':'));
    if call.has("--remove-source-files") {
        sources.for_each(|source| judge.delete(&shell.path(&source.text)));
    }
    if call.has("--delete*|--del") {
        judge.delete(&if is_remote {
            Value::unknown().text
        } else {
            shell.path(&destination.text)
        });
    }
    if is_remote {
        judge.flag(&rules::SENDS);
    } else if judge.places.touches_user_dir(&shell.path(&destination.text))
        && !call.has("--ignore-existing")
    {
        judge.write(&shell.path(&destination.text), Write::Replace, input);
    }
    None
}

pub(super) fn ssh(judge: &mut Judge, call: &Call, _: &mut Shell, input: &Value) -> Option<Value> {
    let command = call.words_from_operand(1);
    let (code, input) = match command {
        [] => (input.clone(), &Value::default()),
        _ => (Value::joined(command), input),
    };
    judge.run_child(&code, &Shell::elsewhere(), Vec::new(), input);
    Some(Value { origin: Origin::Network, ..Value::unknown() })
}
