//! Second tries at text that the grammar refuses.
//!
//! Some of it is valid Bash. The rest is a slip, on which Bash fails with a better message than a
//! hold would give. Either way, the nearest text that parses has the same calls.

const MAX_REPAIRED: usize = 64 << 10;
const WORD_ENDS: [char; 7] = [' ', ';', '|', '&', '>', '<', ')'];

/// What may be missing at the end: a bracket, or the file after a `<placeholder>`.
const ENDINGS: [&str; 3] = ["", ")", " /dev/null"];

pub(super) fn attempts(code: &str) -> impl Iterator<Item = String> {
    let repaired = (code.len() <= MAX_REPAIRED).then(|| {
        let code = code.trim_end().trim_end_matches('\\');
        let code = requoted(code).unwrap_or_else(|| code.to_owned());
        let code =
            code.replace("<>", ">>").replace("> |", "> /dev/null |").replace(") done", "); done");
        with_plain_dollars(&code)
    });
    repaired.into_iter().flat_map(|code| ENDINGS.into_iter().map(move |end| code.clone() + end))
}

/// Closes an open quote, and moves each heredoc into a substitution: the grammar takes little
/// after a heredoc's marker. `None` if there is anything that could hide a quote or look like a marker.
fn requoted(mut rest: &str) -> Option<String> {
    let (mut done, mut quote) = (String::new(), None);
    while !rest.is_empty() {
        let (mut line, mut below) = rest.split_once('\n').unwrap_or((rest, ""));
        while let Some(letter) = line.chars().next() {
            let mut length = letter.len_utf8();
            let starts = |signs: &[&str]| signs.iter().any(|it| line.starts_with(it));
            match (quote, letter) {
                (Some(open), _) if open == letter => quote = None,
                (Some('\''), _) => {}
                (_, '\\') => length += line[1..].chars().next()?.len_utf8(),
                (Some(_), _) if starts(&["`", "$(", "${", "$["]) => return None,
                (Some(_), _) => {}
                (None, _) if starts(&["`", "((", "${", "[", "$'"]) => return None,
                (None, '#') if done.ends_with([' ', '\n']) || done.is_empty() => break,
                (None, '#') => return None,
                (None, '\'' | '"') => quote = Some(letter),
                (None, '<') if let Some(redirect) = here_string(line) => {
                    done += &format!("< <(cat {redirect})");
                    line = &line[redirect.len()..];
                    continue;
                }
                (None, '<') if starts(&["<<<"]) => length = 3,
                (None, '<') if starts(&["<<"]) => {
                    let (marker, heredoc) = heredoc(line, below)?;
                    done += &format!("< <(cat {marker}\n{heredoc}\n)");
                    (line, below) =
                        (&line[marker.len()..], below.get(heredoc.len() + 1..).unwrap_or_default());
                    continue;
                }
                (None, _) => {}
            }
            done += &line[..length];
            line = &line[length..];
        }
        rest = below;
        done.extend((!rest.is_empty()).then_some('\n'));
    }
    done.extend(quote);
    Some(done)
}

/// The `<<< WORD` that `line` starts with, if it is plain where the word ends.
fn here_string(line: &str) -> Option<&str> {
    let word = line.strip_prefix("<<<")?.trim_start();
    let (length, unclear): (_, &[char]) = match word.chars().next()? {
        '\'' => (word[1..].find('\'')? + 2, &[]),
        '"' => (word[1..].find('"')? + 2, &['\\', '`', '(']),
        _ => (word.find(WORD_ENDS).unwrap_or(word.len()), &['\\', '`', '(', '{', '"', '\'']),
    };
    let (word, rest) = word.split_at(length);
    let is_plain = !word.contains(unclear) && (rest.is_empty() || rest.starts_with(WORD_ENDS));
    is_plain.then(|| &line[..line.len() - rest.len()])
}

/// The `<<END` that `line` starts with, and the lines `below` it up to and with `END`.
fn heredoc<'a>(line: &'a str, below: &'a str) -> Option<(&'a str, &'a str)> {
    let word = line[2..].strip_prefix('-').unwrap_or(&line[2..]).trim_start();
    let length = word.find(WORD_ENDS).unwrap_or(word.len());
    let name = word[..length].trim_matches(['\'', '"']);
    let is_plain = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let mut end = 0;
    below.split('\n').find(|it| {
        end += it.len() + 1;
        is_plain && it.trim_start_matches('\t') == name
    })?;
    Some((&line[..line.len() - word.len() + length], &below[..end - 1]))
}

/// Escapes each `$` that starts nothing, as in `grep total$.`.
fn with_plain_dollars(code: &str) -> String {
    let mut plain = String::new();
    for (at, letter) in code.char_indices() {
        let is_alone = letter == '$' && code[at + 1..].starts_with(['.', '`', '/', '|', ')']);
        if is_alone && !plain.ends_with(['\\', '$']) {
            plain.push('\\');
        }
        plain.push(letter);
    }
    plain
}
