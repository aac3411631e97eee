//! Packing that removes what it packed, and unpacking over what is there.

use crate::command::access::Write;
use crate::command::call::Call;
use crate::command::judge::Judge;
use crate::command::places;
use crate::command::shell::Shell;
use crate::command::value::{Origin, Value};

pub(super) fn archive(
    judge: &mut Judge,
    call: &Call,
    shell: &mut Shell,
    input: &Value,
) -> Option<Value> {
    // `tar` takes its first letters without a dash, too.
    let letters =
        call.arguments().first().filter(|it| call.is("*tar") && !it.text.starts_with('-'));
    let has = |letter: char| {
        letters.is_some_and(|it| it.text.contains(letter)) || call.has(&format!("-{letter}"))
    };
    let files =
        Vec::from_iter(call.operands().skip(letters.iter().count()).map(|it| shell.path(&it.text)));
    if call.has("--remove-files") || (call.is("zip") && has('m')) {
        // They live on in the archive, unless that is itself about to go.
        if files.first().is_none_or(|archive| !judge.places.is_user_data(archive)) {
            files.iter().skip(1).for_each(|file| judge.delete(file));
        }
    } else if (call.is("unzip") && !call.has("-l|-t|-p"))
        || (call.is("*tar") && (has('x') || call.has("--extract")))
    {
        let folder = shell.path(call.values("-C|--directory|-d").next().map_or(".", |it| &it.text));
        let replaces =
            if call.is("unzip") { has('o') } else { !has('k') && !call.has("--*-old-files") };
        let is_filled = judge.exists(&folder) != Some(false);
        judge.overwrite(
            &places::resolve(&folder, "*"),
            if replaces && is_filled { Write::Replace } else { Write::Append },
        );
        let packed = files.first().and_then(|archive| judge.written.get(archive)).unwrap_or(input);
        if packed.origin == Origin::Network {
            judge.written.insert(folder, Value::download());
        }
    }
    None
}
