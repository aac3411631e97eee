//! The part of a file that is not text in which a secret could stand.

/// No secret that a rule knows, with its context, is shorter.
const SHORTEST: usize = 16;

/// The long runs of printable ASCII in `bytes`, each on the line that it was on.
///
/// Scanning all of a binary file would take many times as long, since every short prefix that a
/// rule starts with turns up in it by chance.
pub fn readable(bytes: &[u8]) -> String {
    let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n');
    let (mut text, mut done, mut probe) = (String::new(), 0, SHORTEST - 1);
    // A run that is long enough must cover one of these probes, so most bytes are never tested.
    while let Some(byte) = bytes.get(probe) {
        if !is_printable(byte) {
            probe += SHORTEST;
            continue;
        }
        let start = probe - bytes[..probe].iter().rev().take_while(|it| is_printable(it)).count();
        let end = probe + bytes[probe..].iter().take_while(|it| is_printable(it)).count();
        if end - start >= SHORTEST {
            let lines = bytes[done..start].iter().filter(|byte| **byte == b'\n').count();
            text.extend(std::iter::repeat_n('\n', lines).chain([' ']));
            text.push_str(&String::from_utf8_lossy(&bytes[start..end]));
            done = end;
        }
        probe = end + SHORTEST;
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
