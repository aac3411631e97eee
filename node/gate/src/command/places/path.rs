//! Paths as text, so that they can hold globs and unknown parts.

use crate::command::glob;
use crate::command::value::UNKNOWN;

/// `word` as a path from `cwd`, without `.` and `..`.
pub(in crate::command) fn resolve(cwd: &str, word: &str) -> String {
    let base = if word.starts_with(['/', UNKNOWN]) { "" } else { cwd };
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(word.split('/')) {
        let is_sure = |last: &&str| *last != ".." && !last.contains(UNKNOWN);
        match part {
            "" | "." => {}
            ".." if parts.last().is_none_or(is_sure) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

pub(in crate::command) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// Whether `path` names one file: it is no glob and has no unknown part.
pub(in crate::command) fn is_exact(path: &str) -> bool {
    !path.contains([UNKNOWN, '*', '?', '['])
}

/// The rest of `path`, if it is `folder` or lies in it.
pub(in crate::command) fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(folder.trim_end_matches('/'))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the glob `path` could name `folder`, something in it, or a folder that holds it.
pub(in crate::command) fn overlaps(folder: &str, path: &str) -> bool {
    let mut pairs =
        path.split_terminator('/').zip(folder.split_terminator('/')).take_while(|it| it.0 != "**");
    pairs.all(|(pattern, name)| glob::could_match(pattern, name))
}
