//! Changes one top-level key of a YAML file that people also edit, and keeps their comments.
//!
//! It works on lines, so callers parse the result before they save it.

use std::{collections::BTreeMap, ops::Range};

use serde::Serialize;

/// Sets `key` to `value`.
pub(crate) fn set(text: &str, key: &str, value: &impl Serialize) -> String {
    let lines: Vec<_> = text.lines().collect();
    let section = section(&lines, key);
    let comments = lines[section.clone()].iter().filter(|line| is_comment(line));
    let written = to_yaml(&BTreeMap::from([(key, value)]));
    let before = lines[..section.start].iter().chain(comments).copied();
    join(before.chain(written.lines()).chain(lines[section.end..].iter().copied()))
}

/// Changes the list at `key` from `old` to `new`. Items that stay keep their text.
pub(crate) fn set_list<T: Serialize + PartialEq>(
    text: &str,
    key: &str,
    old: &[T],
    new: &[T],
) -> String {
    let lines: Vec<_> = text.lines().collect();
    let section = section(&lines, key);
    let items = || section.clone().filter(|at| is_item(lines[*at].trim_start()));
    let indent = |at: usize| lines[at].len() - lines[at].trim_start().len();
    let depth = items().map(indent).min().unwrap_or_default();
    let starts: Vec<_> = items().filter(|at| indent(*at) == depth).collect();
    if starts.is_empty() || starts.len() != old.len() {
        return set(text, key, &new);
    }

    let written = |item: &T| {
        to_yaml(&[item]).lines().map(|line| " ".repeat(depth) + line).collect::<Vec<_>>()
    };
    let mut added = new.iter().filter(|item| !old.contains(item));
    let mut edited: Vec<String> = lines[..starts[0]].iter().map(|line| line.to_string()).collect();
    for ((item, start), end) in
        old.iter().zip(&starts).zip(starts[1..].iter().chain([&section.end]))
    {
        let block = lines[*start..*end].iter();
        if new.contains(item) {
            edited.extend(block.map(|line| line.to_string()));
            continue;
        }
        // An item that changed keeps its place, and the remarks at the ends of its lines go above it.
        if let Some(changed) = added.next() {
            let remarks = block
                .clone()
                .filter(|line| !is_comment(line))
                .filter_map(|line| line.split_once(" #"));
            edited.extend(
                remarks
                    .map(|(_, remark)| format!("{:depth$}#{remark}", ""))
                    .chain(written(changed)),
            );
        }
        edited.extend(block.filter(|line| is_comment(line)).map(|line| line.to_string()));
    }
    edited.extend(added.flat_map(written));
    join(edited.iter().map(String::as_str).chain(lines[section.end..].iter().copied()))
}

/// The lines of `key` and its value; of the list, in a file that is a bare list; or none, at the end.
fn section(lines: &[&str], key: &str) -> Range<usize> {
    let is_content =
        |line: &&str| !is_comment(line) && !line.trim().is_empty() && line.trim_end() != "---";
    let is_key =
        |line: &&str| is_content(line) && !line.starts_with([' ', '\t', ']']) && !is_item(line);
    let is_ours = |line: &&str| {
        line.split_once(':')
            .is_some_and(|(name, _)| name.trim_end().trim_matches(['"', '\'']) == key)
    };
    let bare_list = lines
        .iter()
        .position(is_content)
        .filter(|at| lines[*at].trim_start().starts_with(['-', '[']));
    let Some(start) = bare_list.or_else(|| lines.iter().position(is_ours)) else {
        return lines.len()..lines.len();
    };
    let next = (start + 1..lines.len()).find(|at| is_key(&lines[*at])).unwrap_or(lines.len());
    start..lines[..next].iter().rposition(is_content).map_or(next, |last| last + 1)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_item(line: &str) -> bool {
    line == "-" || line.starts_with("- ")
}

fn to_yaml(value: &impl Serialize) -> String {
    serde_saphyr::to_string(value).expect("text, lists and maps can be written as YAML")
}

fn join<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_replaced_or_added_and_the_rest_stays() {
        let text = "# mine\nname: a\n\n# tools\nstack: [php]  # for now\n";
        assert_eq!(set(text, "name", &"b"), text.replace("name: a", "name: b"));
        assert_eq!(set(text, "api", &"here"), format!("{text}api: here\n"));
    }

    #[test]
    fn items_that_stay_keep_their_text_and_every_comment_line_stays() {
        let text = "friends:\n  # first\n  - a  # why\n  - b\n  # last\n  - c\nother: 1\n";
        let edit = |new| set_list(text, "friends", &["a", "b", "c"], new);
        assert_eq!(edit(&["a", "c"]), text.replace("  - b\n", ""));
        assert_eq!(edit(&["a", "b", "c", "d"]), text.replace("- c\n", "- c\n  - d\n"));
        assert_eq!(edit(&["z", "b", "c"]), text.replace("- a  # why", "# why\n  - z"));
    }

    #[test]
    fn a_bare_list_and_a_list_in_brackets_are_edited_too() {
        assert_eq!(set_list("- a\n", "friends", &["a"], &["a", "b"]), "- a\n- b\n");
        let edited = set_list("sources: [a]\nstack: []\n", "sources", &["a"], &["a", "b"]);
        assert_eq!(edited.replace("  -", "-"), "sources:\n- a\n- b\nstack: []\n");
    }
}
