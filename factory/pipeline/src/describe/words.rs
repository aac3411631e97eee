//! Which runs of characters are words that a person would type.

const MAX_CHARS: usize = 24;
/// The most consonants in a row that a word has.
const LONGEST_CONSONANTS: usize = 7;

/// The words and identifiers of `text`. Paths, addresses and random-looking tokens give none.
pub(super) fn of(text: &str) -> impl Iterator<Item = &str> {
    let tokens = text
        .split_whitespace()
        .filter(|it| is_short_word(it) || !it.contains('/') && is_readable(it));
    tokens
        .flat_map(|token| token.split(|c: char| !c.is_alphanumeric() && !"_-+".contains(c)))
        .map(|word| word.trim_start_matches(['_', '-', '+']).trim_end_matches(['_', '-']))
        .filter(|word| word.starts_with(char::is_alphabetic))
        .filter(|word| (2..=MAX_CHARS).contains(&word.chars().count()))
}

/// Whether a run without spaces is free of addresses, hashes and keys. One random piece spoils it
/// all, as the others can look like words by chance.
pub(super) fn is_readable(token: &str) -> bool {
    let is_address = token.contains("://") || token.contains('@') && token.contains('.');
    !is_address && !token.split(|c: char| !c.is_ascii_alphanumeric()).any(looks_random)
}

/// Most tokens are one, and none of the signs of a key fits into it.
fn is_short_word(token: &str) -> bool {
    token.len() <= LONGEST_CONSONANTS && token.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Short pieces pass, for the sake of `utf8`, `k8s` and `sha256`.
fn looks_random(piece: &str) -> bool {
    let bytes = piece.as_bytes();
    if bytes.len() <= 4 {
        return false;
    }
    let changes =
        |change: fn(u8, u8) -> bool| bytes.windows(2).filter(|it| change(it[0], it[1])).count();
    let digit_edges = changes(|a, b| a.is_ascii_digit() != b.is_ascii_digit());
    let humps = changes(|a, b| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    let is_consonant = |byte: &u8| byte.is_ascii_alphabetic() && !b"aeiouyAEIOUY".contains(byte);
    let consonants = bytes.iter().filter(|byte| is_consonant(byte)).count();
    let unspeakable =
        bytes.split(|byte| !is_consonant(byte)).any(|run| run.len() > LONGEST_CONSONANTS)
            || bytes.len() >= 12 && consonants * 5 > bytes.len() * 4;
    let longest = if bytes.iter().any(u8::is_ascii_lowercase) { 40 } else { 15 };
    bytes.len() > longest
        || digit_edges > usize::from(bytes.len() <= 10)
        || humps > 1 && humps * 4 > bytes.len()
        || unspeakable
}
