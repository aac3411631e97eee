//! Text that a person decides on, with nothing in it that they can't see.

use api::tasks::Finding;
use maud::{Markup, html};

/// Leaves alone what emoji and ordinary writing need, unless something else is hidden too.
pub(crate) fn exact(text: &str) -> Markup {
    let has_control = text.contains(|it: char| it.is_control() && is_unseen(it));
    if has_control || !pipeline::hidden_characters(text).is_empty() {
        return revealed(text);
    }
    html! { (text) }
}

/// Each character that would be unseen, or would reorder its neighbours, is shown as its code.
fn revealed(text: &str) -> Markup {
    html! {
        @for run in text.split_inclusive(is_unseen) {
            (run.trim_end_matches(is_unseen))
            @if let Some(last) = run.chars().next_back().filter(|it| is_unseen(*it)) {
                span.unseen title="A character that is normally invisible" {
                    (format!("U+{:04X}", u32::from(last)))
                }
            }
        }
    }
}

/// What is held: with no exception, and with the words of each finding marked.
pub(crate) fn marked(text: &str, findings: &[Finding]) -> Markup {
    let found = findings.iter().filter(|it| !it.text.is_empty());
    let mut spans = Vec::from_iter(found.flat_map(|it| text.match_indices(&it.text)));
    spans.sort_unstable();
    let (mut parts, mut done) = (Vec::new(), 0);
    for (at, words) in spans {
        let (start, end) = (at.max(done), at + words.len());
        if end > done {
            parts.push((&text[done..start], &text[start..end]));
            done = end;
        }
    }
    html! {
        @for (plain, found) in parts { (revealed(plain)) mark { (revealed(found)) } }
        (revealed(&text[done..]))
    }
}

fn is_unseen(character: char) -> bool {
    let is_odd_blank = character.is_control() || character.is_whitespace();
    pipeline::is_unseen(character) || is_odd_blank && !matches!(character, ' ' | '\n' | '\t')
}

#[cfg(test)]
mod tests {
    use api::tasks::Reason;

    use super::*;

    #[test]
    fn characters_that_hide_or_reorder_are_shown_as_codes() {
        let shown = exact("rm \u{202e}txt.a\u{200b}\u{200b}\r<b>").into_string();
        assert!(shown.is_ascii() && shown.ends_with("&lt;b&gt;"), "{shown}");
        assert_eq!(["U+202E", "U+200B", "U+000D"].map(|it| shown.matches(it).count()), [1, 2, 1]);
    }

    #[test]
    fn emoji_and_persian_are_taken_apart_only_in_a_hold() {
        for text in ["👩\u{200d}💻", "می\u{200c}خواهم"] {
            assert_eq!(exact(text).into_string(), text);
            assert!(marked(text, &[]).into_string().contains("U+200"));
        }
    }

    #[test]
    fn findings_that_overlap_lose_and_repeat_no_text() {
        let findings = ["b c", "c d", "c", "", "absent"].map(|text| Finding {
            reason: Reason::UnprovenClaim,
            text: text.into(),
            why: String::new(),
        });
        let shown = marked("a b c d e", &findings).into_string();
        assert_eq!(shown, "a <mark>b c</mark><mark> d</mark> e");
    }
}
