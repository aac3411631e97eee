//! Passages are quoted and searched as they are stored, so `MAX\_SIZE` would be no name.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// `markdown` without the backslashes that change nothing. Code stays as it is.
pub(super) fn fewer(markdown: &str) -> String {
    let (mut plain, mut done, mut is_code) = (String::new(), 0, false);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(_) if !is_code => {
                let (before, after) = markdown.split_at(range.start);
                if before.strip_suffix('\\').is_some_and(|before| is_needless(before, after)) {
                    plain += &markdown[done..range.start - 1];
                    done = range.start;
                }
            }
            _ => {}
        }
    }
    plain + &markdown[done..]
}

fn is_needless(before: &str, after: &str) -> bool {
    let goes_on = after.strip_prefix('_').is_some_and(|it| it.starts_with(char::is_alphanumeric));
    goes_on && before.ends_with(char::is_alphanumeric)
        || after.starts_with('$')
        || after.starts_with("& ")
}
