//! Splits a Markdown answer into the kinds of text that are judged differently.
//!
//! This goes by lines, because CommonMark would fold the source line under a quote into the quote.

use std::ops::Range;

use super::pattern::pattern;

pub(super) enum Block<'a> {
    /// A block quote, from after its first marker.
    Quote(&'a str),
    /// A line that only says where a passage came from, such as `[1] src/ch16.md:10-42`.
    Source(&'a str),
    /// One line of a code block.
    Code(&'a str),
    /// A paragraph, list item or table row.
    Prose(&'a str),
}

pattern!(pub(super) CODE = r"`[^`]*`");
pattern!(SOURCE = r"^(?:[-*] )?\[\d+\]:? (?:\S+$|.*:\d+(?:-\d+)?\b)");
pattern!(ITEM = r"^(?:[-*+] +|\d{1,3}[.)] +|\|)");
pattern!(HEADING = r"^(?:#{1,6} |\*\*[^*.]+\*\*:?$|[-=*_|: ]*$)");

/// The blocks of `answer`, in order. Headings are left out.
pub(super) fn split(answer: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut fence = None;
    let mut paragraph: Option<Range<usize>> = None;
    let (mut end, mut quote) = (0, None);
    for raw in answer.split_inclusive('\n') {
        let line = raw.trim();
        let start = end + raw.len() - raw.trim_start().len();
        end += raw.len();
        let continued = paragraph.take();
        let quoted = quote.take();
        if let Some(marker) = fence {
            fence = fence.filter(|_| !line.starts_with(marker));
            blocks.push(Block::Code(line));
        } else if let Some(marker) = opening_fence(line) {
            fence = Some(marker);
        } else if line.starts_with('>') {
            if quoted.is_some() {
                blocks.pop();
            }
            let start = *quote.insert(quoted.unwrap_or(start + 1));
            blocks.push(Block::Quote(&answer[start..end]));
        } else if SOURCE.is_match(line) {
            blocks.push(Block::Source(line));
        } else if !HEADING.is_match(line) {
            let start = match (ITEM.find(line), continued) {
                (Some(marker), _) => start + marker.end(),
                (None, Some(continued)) => {
                    blocks.pop();
                    continued.start
                }
                (None, None) if raw.starts_with("    ") || raw.starts_with('\t') => {
                    blocks.push(Block::Code(line));
                    continue;
                }
                (None, None) => start,
            };
            blocks.push(Block::Prose(&answer[start..end]));
            paragraph = Some(start..end);
        }
    }
    blocks
}

fn opening_fence(line: &str) -> Option<&str> {
    let info = line.trim_start_matches(['`', '~']);
    let marker = &line[..line.len() - info.len()];
    (marker.len() >= 3 && !info.contains('`')).then_some(marker)
}
