//! Programs that fetch from other machines, send to them, or run commands there.

use crate::command::access::Write;
use crate::command::address::Address;
use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::places::{self, file_name};
use crate::command::rules::pattern;
use crate::command::shell::Shell;
use crate::command::value::Value;
use crate::command::{glob, rules};

pub(super) const SENDERS: &str = "nc|ncat|netcat|socat|ssh|mail|mailx|sendmail|dig|nslookup";
const UPLOADS: [&str; 3] = [
    "curl -d|--data*|-F|--form*|-T|--upload-file|--json !-G|--get",
    "wget --post-*|--body-*",
    "http|https|xh POST|PUT|PATCH|DELETE",
];
const LOGINS: [&str; 3] = [
    "curl -u|--user=*:?*",
    "curl|wget -H|--header=?uthorization:*|*-?oken:*|*-TOKEN:*|*-?ey:*|*-KEY:*",
    "wget --password|--http-password|--ftp-password",
];
/// Ports of databases that are driven over HTTP.
const DATABASE_PORTS: &str = "9200|5984|6333|8123|8086|7700|8983";

/// What goes to a server on this machine, as when an agent tries out its work, goes nowhere.
fn request(judge: &mut Judge, call: &Call, input: &Value) {
    let is_any = |patterns: &[&str]| patterns.iter().any(|it| pattern::matches(it, call));
    let given = call.values("-X|--request|--method").next().map_or(call.operand(0), |it| &it.text);
    let by_query = call.operands().any(|it| it.text.contains("/_delete_by_query"));
    let method = if by_query { "DELETE".into() } else { given.to_uppercase() };
    let sends = is_any(&UPLOADS) || glob::any("POST|PUT|PATCH|DELETE", &method);
    let has_secret = is_any(&LOGINS) || call.arguments().iter().chain([input]).any(|it| it.secret);
    let urls = call.operands().take(if call.is("curl|wget") { usize::MAX } else { 2 });
    let urls = urls.filter(|it| {
        it.text != method
            && (call.is("curl|wget") || !it.text.contains('=') || it.text.contains('/'))
    });
    for address in urls.chain(call.values("--url")).map(|url| Address::of(&url.text)) {
        judge.visit(&address);
        let is_local = address.is_local() || address.host.is_empty();
        let broken = [
            (sends && address.sets_up_node(), &rules::CHANGES_GATE),
            (
                method == "DELETE" && (!is_local || glob::any(DATABASE_PORTS, address.port)),
                &rules::DELETES_HOSTED,
            ),
            (has_secret && !is_local, &rules::SHOWS_SECRET),
            (sends && !is_local, &rules::SENDS),
        ];
        broken.into_iter().filter(|it| it.0).for_each(|it| judge.flag(it.1));
    }
}

pub(super) fn fetch(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    let download = Value::download();
    if call.is(SENDERS) || call.has("--help") {
        return Some(download);
    }
    request(judge, call, input);
    let named: Vec<_> = call.values("-o|--output|-O|--output-document").collect();
    for file in named.iter().filter(|file| file.text != "-") {
        judge.write(&shell.path(&file.text), Write::Replace, &download);
        judge.note_new(shell.path(&file.text));
    }
    if named.is_empty() && (call.is("wget") || call.has("-O|--remote-name")) {
        let folder = shell.path(call.values("-P").next().map_or(".", |folder| &folder.text));
        for url in call.operands().filter_map(|url| url.text.split(['?', '#']).next()) {
            // wget picks another name if this one is taken.
            let write = if call.is("wget") { Write::Append } else { Write::Replace };
            let path = places::resolve(&folder, file_name(url));
            judge.write(&path, write, &download);
            judge.note_new(path);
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
    if call.has("--remove-source-files|--remove-sent-files") {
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
    } else {
        let named = shell.path(&destination.text);
        for source in call.operands().rev().skip(1) {
            judge.edit(&places::resolve(&named, file_name(&source.text)));
        }
        judge.edit(&named);
    }
    None
}

pub(super) fn ssh(judge: &mut Judge, call: &Call, _: &mut Shell, input: &Value) -> Option<Value> {
    let command = call.words_from_operand(1);
    let (code, input) = match command {
        [] => (input.clone(), &Value::default()),
        _ => (Value::joined(command), input),
    };
    if !command.is_empty() || !call.has("-N|-F|-W") {
        judge.run_child(&code, &Shell::elsewhere(), Vec::new(), input);
    }
    Some(Value::download())
}
