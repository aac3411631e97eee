//! The part of a file that is not text in which a secret could stand.

/// No secret that a rule knows, with its context, is shorter.
const SHORTEST: usize = 16;
const WORD: usize = SHORTEST / 2;

/// The long runs of printable ASCII in `bytes`, each on the line that it was on.
///
/// Scanning all of a binary file would take many times as long, since every short prefix that a
/// rule starts with turns up in it by chance.
pub fn readable(bytes: &[u8]) -> String {
    let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n');
    let (mut text, mut done, mut seen) = (String::new(), 0, 0);
    // A run that is long enough covers a whole word, and few words of a binary file are ASCII.
    for (word, at) in bytes.as_chunks::<WORD>().0.iter().zip((0..).step_by(WORD)) {
        if !word.is_ascii() || at < seen || !word.iter().all(is_printable) {
            continue;
        }
        let start = at - bytes[..at].iter().rev().take_while(|it| is_printable(it)).count();
        seen = at + bytes[at..].iter().take_while(|it| is_printable(it)).count();
        if seen - start >= SHORTEST {
            let lines = memchr::memchr_iter(b'\n', &bytes[done..start]).count();
            text.extend(std::iter::repeat_n('\n', lines).chain([' ']));
            text.push_str(&String::from_utf8_lossy(&bytes[start..seen]));
            done = seen;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scanner;

    #[test]
    fn a_secret_among_binary_bytes_is_found_on_its_line_wherever_it_starts() {
        let scanner = Scanner::new(vec!["sixteen-exactly!".into()]);
        for gap in 1..40 {
            let bytes = [b"\xff\nshort\xfe\n", &*vec![0; gap], b"sixteen-exactly!\xff"].concat();
            let lines: Vec<_> = scanner.scan(&readable(&bytes)).iter().map(|it| it.line).collect();
            assert_eq!(lines, [3], "after {gap} bytes");
        }
    }
}
