//! Cuts a text into messages. It is cut before it is written, so each has whole escapes and fences.

use super::{Dialect, Style, spans};

impl Dialect {
    pub(crate) fn parts(&self, markdown: &str) -> Vec<String> {
        let (mut parts, mut part) = (Vec::new(), String::new());
        for (style, text) in spans::of(markdown) {
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let is_new = part.trim().is_empty();
                if is_new {
                    part.clear();
                }
                let (taken, left) = rest.split_at(self.cut(style, rest, &part, is_new));
                if !taken.is_empty() {
                    part += &(self.write)(style, taken);
                }
                if !left.is_empty() {
                    parts.push(std::mem::take(&mut part));
                }
                rest = left;
            }
        }
        let parts = parts.iter().chain([&part]).map(|part| part.trim().to_owned());
        parts.filter(|part| !part.is_empty()).collect()
    }

    /// How many bytes of `text` go after `part`. What is not prose rather starts a new message.
    fn cut(&self, style: Style, text: &str, part: &str, is_new: bool) -> usize {
        let room = self.limit.saturating_sub((self.length)(part));
        let fits = |end: usize| (self.length)(&(self.write)(style, &text[..end])) <= room;
        // No character takes less than one unit.
        let ends =
            Vec::from_iter(text.char_indices().map(|(at, it)| at + it.len_utf8()).take(room));
        if ends.last() == Some(&text.len()) && fits(text.len()) {
            return text.len();
        }
        if !is_new && style != Style::Plain {
            return 0;
        }
        let most =
            ends[..ends.partition_point(|end| fits(*end))].last().copied().unwrap_or_default();
        let after = |mark: &str| text[..most].rfind(mark).map(|at| at + mark.len());
        let mut breaks = ["\n\n", "\n", " "].into_iter().filter_map(after);
        let fair = breaks.find(|end| (!is_new || *end > most / 2) && fits(*end));
        fair.unwrap_or(if is_new { most } else { 0 })
    }
}
