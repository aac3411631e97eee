//! Where to cut a block that is too long to quote.

use std::ops::Range;

use super::{SCRAP, TARGET, WHOLE};

/// What a cut can follow, best first.
const SEAMS: [&[&str]; 5] = [
    &["\n\n", "\n>\n"],
    &[".\n", "?\n", "!\n"],
    &["\n"],
    &[". ", "? ", "! ", "。"],
    &[" ", "\t", "，", "、"],
];

/// The pieces of `block`, without blank ends. No cut falls in an `unbroken` range that fits a chunk.
pub(super) fn pieces(
    text: &str,
    block: Range<usize>,
    unbroken: &[Range<usize>],
) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = block.start;
    while start < block.end {
        let mut end = block.end;
        if end - start > TARGET + SCRAP {
            end = start + seam(&text[start..end]);
            let around = unbroken.get(unbroken.partition_point(|range| range.end <= end));
            if let Some(range) = around.filter(|it| it.start <= end && it.len() <= WHOLE) {
                end = range.end;
            }
        }
        pieces.extend(trimmed(text, start..end));
        start = end;
    }
    pieces
}

/// The length of the first piece of `text`.
fn seam(text: &str) -> usize {
    let (from, to) = (text.floor_char_boundary(SCRAP), text.floor_char_boundary(TARGET));
    let after_last = |seam: &&str| Some(from + text[from..to].rfind(seam)? + seam.len());
    SEAMS.iter().find_map(|seams| seams.iter().filter_map(after_last).max()).unwrap_or(to)
}

/// Drops blank lines and trailing space, but keeps the first line's indentation.
fn trimmed(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let piece = text[range.clone()].trim_end();
    let first = piece.find(|c: char| !c.is_whitespace())?;
    let line = piece[..first].rfind('\n').map_or(0, |at| at + 1);
    Some(range.start + line..range.start + piece.len())
}
