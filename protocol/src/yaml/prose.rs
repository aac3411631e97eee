//! Puts quotes around text that was typed as if YAML had no syntax.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::from_str;

/// Where unquoted text, such as `Use when: it fails` or `[Beta] Checks links`, is taken as typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prose {
    /// In a `name` or `description` of one line. A second line may be a key that narrows the
    /// audience, indented by mistake.
    Manifest,
    /// In the value of any key, on any number of lines.
    Frontmatter,
}

/// Quotes the values of `yaml` that are [`Prose`]. Every line keeps its number.
pub fn quote_prose(yaml: &str, prose: Prose) -> String {
    let (mut quoted, mut rest) = (String::new(), yaml);
    while let Some(line) = rest.split_inclusive('\n').next() {
        let entry = entry(rest, line);
        let taken = match key(line) {
            Some((key, colon)) if is_prose(key, entry, colon, prose) => {
                let value = entry[colon + 1..].trim();
                let (before, after) = entry.split_at(entry.trim_end().len());
                let before = &before[..before.len() - value.len()];
                quoted.extend([before, "'", &value.replace('\'', "''"), "'", after]);
                rest = &rest[entry.len()..];
                continue;
            }
            Some((_, colon)) if is_blank(&line[colon + 1..]) => line,
            // What follows may be a block of text that only looks like keys.
            _ => entry,
        };
        quoted.push_str(taken);
        rest = &rest[taken.len()..];
    }
    quoted
}

/// `first`, which `text` starts with, and the lines that continue it.
fn entry<'a>(text: &'a str, first: &'a str) -> &'a str {
    if is_blank(first) {
        return first;
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut end, mut at) = (first.len(), first.len());
    for line in text[first.len()..].split_inclusive('\n') {
        at += line.len();
        if !is_blank(line) {
            if indent(line) <= indent(first) && !line.trim_start().starts_with([']', '}']) {
                break;
            }
            end = at;
        }
    }
    &text[..end]
}

fn is_blank(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// The key that a line starts with, and where its colon is.
fn key(line: &str) -> Option<(&str, usize)> {
    let (before, value) = line.split_once(':')?;
    let key = before.trim();
    let is_key = key.starts_with(char::is_alphanumeric)
        && value.chars().next().is_none_or(char::is_whitespace);
    is_key.then_some((key, before.len()))
}

fn is_prose(key: &str, entry: &str, colon: usize, prose: Prose) -> bool {
    let value = &entry[colon + 1..];
    let starts_below = value.lines().next().is_none_or(is_blank);
    let is_text = matches!(key, "name" | "description");
    let may_be = match prose {
        Prose::Manifest => is_text && !value.trim_end().contains('\n'),
        Prose::Frontmatter => is_text || !starts_below,
    };
    let reads = || match is_text {
        true => from_str::<BTreeMap<String, Option<String>>>(entry).is_ok(),
        false => from_str::<BTreeMap<String, IgnoredAny>>(entry).is_ok(),
    };
    may_be && !is_broken_syntax(value.trim()) && !reads()
}

/// Whether a value was meant as YAML and went wrong, so that quotes would hide a mistake.
fn is_broken_syntax(value: &str) -> bool {
    let pairs = [('"', '"'), ('\'', '\''), ('[', ']'), ('{', '}')];
    let unclosed = |(open, close)| value.strip_prefix(open).is_some_and(|it| !it.contains(close));
    let is_block = matches!(value.lines().next().map(str::trim_end), Some("|" | "|-" | ">" | ">-"));
    is_block || pairs.into_iter().any(unclosed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_does_not_read_gets_quotes() {
        let kept = "a: |\n  name: b: c\nlist: [\n  x,\n]\n# c: d: e\nopen: [x\n";
        let typed = "hint: [a] [b]\r\ndescription:\n  It's for: x\n  and y\n\nm:\n  k: @me\n";
        let quoted =
            "hint: '[a] [b]'\r\ndescription:\n  'It''s for: x\n  and y'\n\nm:\n  k: '@me'\n";
        assert_eq!(
            quote_prose(&[kept, typed].concat(), Prose::Frontmatter),
            [kept, quoted].concat()
        );
        assert_eq!(quote_prose(typed, Prose::Manifest), typed);
    }
}
