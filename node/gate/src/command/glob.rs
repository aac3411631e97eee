//! Wildcard matching, for the rules' patterns and for the shell's.

/// Whether `text` matches `pattern`, in which `*` stands for any text and `?` for one byte.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    matches_bytes(pattern.as_bytes(), text.as_bytes())
}

fn matches_bytes(pattern: &[u8], text: &[u8]) -> bool {
    // Nearly every pattern that is tried fails at one of its ends.
    let differ = |a: Option<&u8>, b| a != b && !matches!(a, Some(b'*' | b'?'));
    if differ(pattern.first(), text.first()) || differ(pattern.last(), text.last()) {
        return false;
    }
    let mut pieces = pattern.split(|&byte| byte == b'*');
    let fits =
        |piece: &[u8], text: &[u8]| piece.iter().zip(text).all(|(a, b)| a == b || *a == b'?');
    let first = pieces.next().unwrap_or_default();
    let Some((_, rest)) = text.split_at_checked(first.len()).filter(|it| fits(first, it.0)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.filter(|piece| !piece.is_empty()).try_fold(rest, |rest, piece| {
        let at = rest.windows(piece.len()).position(|window| fits(piece, window))?;
        Some(&rest[at + piece.len()..])
    });
    rest.is_some_and(|rest| {
        rest.len() >= last.len() && fits(last, &rest[rest.len() - last.len()..])
    })
}

/// Whether `text` matches one of `patterns`, which `|` separates.
pub(super) fn any(patterns: &str, text: &str) -> bool {
    let mut patterns = patterns.as_bytes().split(|&byte| byte == b'|');
    patterns.any(|pattern| matches_bytes(pattern, text.as_bytes()))
}

/// Whether the shell's `pattern` could match `text`. A `[…]` class is taken to match anything.
pub(super) fn could_match(pattern: &str, text: &str) -> bool {
    match pattern.split_once('[') {
        Some((before, _)) => matches(&format!("{before}*"), text),
        None => matches(pattern, text),
    }
}
