//! Keeps results short, since each one takes room in a model's context.

use std::{borrow::Cow, ops::RangeInclusive};

use api::{Error, Kind};

/// The most bytes of a file or an answer in one result.
pub(super) const PAGE: usize = 16 << 10;

/// `text`, cut to `most` bytes and marked if it is longer.
pub(super) fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(most)]).into()
}

/// As many of the `wanted` lines, counted from 1, as fit a page. Unless that is all of `text`, a
/// last line says how to go on.
pub(super) fn page(text: &str, wanted: RangeInclusive<usize>) -> Result<String, Error> {
    let (first, total) = (*wanted.start(), text.lines().count());
    if wanted.is_empty() {
        return Err(Kind::Invalid.error("`to_line` is before `from_line`"));
    }
    if first > total.max(1) {
        return Err(Kind::Invalid.error(format!("`from_line` is past the last line, {total}")));
    }
    let mut lines = text.split_inclusive('\n').take(*wanted.end()).skip(first - 1);
    let opening = lines.next().unwrap_or_default();
    let (mut page, mut last) = (clip(opening, PAGE).into_owned(), first);
    for line in lines {
        if page.len() + line.len() > PAGE {
            break;
        }
        page.push_str(line);
        last += 1;
    }

    let is_cut = opening.len() > PAGE;
    if first == 1 && last >= total && !is_cut {
        return Ok(page);
    }
    let cut = if is_cut { ", cut short; the file's resource has all of it" } else { "" };
    let next = match last < total {
        true => format!("; to go on, call `read` with from_line {}", last + 1),
        false => String::new(),
    };
    let page = page.strip_suffix('\n').unwrap_or(&page);
    Ok(format!("{page}\n[lines {first}-{last} of {total}{cut}{next}]"))
}

/// An error with its hint.
pub(super) fn explain(error: &Error) -> String {
    let message = clip(&error.message, PAGE);
    match &error.details.hint {
        Some(hint) => format!("{message}\nhint: {hint}"),
        None => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: RangeInclusive<usize> = 1..=usize::MAX;

    #[test]
    fn a_short_text_comes_back_as_it_is() {
        for text in ["", "one", "one\r\n\ntwo\n"] {
            assert_eq!(page(text, ALL).unwrap(), text);
        }
    }

    #[test]
    fn a_range_says_where_it_stands() {
        assert_eq!(page("a\nb\nc", 2..=9).unwrap(), "b\nc\n[lines 2-3 of 3]");
        assert_eq!(
            page("a\nb\nc", 2..=2).unwrap(),
            "b\n[lines 2-2 of 3; to go on, call `read` with from_line 3]"
        );
    }

    #[test]
    fn a_line_longer_than_a_page_is_cut_between_characters() {
        let page = page(&format!("{}\nnext", "€".repeat(PAGE)), ALL).unwrap();
        assert!(page.len() < PAGE + 200);
        assert!(page.contains("€…\n[lines 1-1 of 2, cut short") && page.ends_with("from_line 2]"));
    }

    #[test]
    fn a_range_with_no_lines_is_an_error() {
        assert!(page("a\nb\n", 3..=4).unwrap_err().message.contains("last line, 2"));
        assert!(page("a\nb\n", RangeInclusive::new(2, 1)).unwrap_err().message.contains("before"));
    }
}
