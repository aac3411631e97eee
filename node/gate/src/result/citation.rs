//! The `[1]` by which an answer cites a passage.

use std::borrow::Cow;

use super::{
    blocks::{self, Block, CODE},
    pattern::pattern,
};

pattern!(CITATION = r"(?:^|[\s.,;:!?(])((?:\[\d{1,3}(?:, ?\d{1,3})*\])+)");

/// `answer` with each passage number that it cites replaced. Code and quotes stay as they are.
pub fn renumber_citations(answer: &str, mut renumber: impl FnMut(usize) -> usize) -> String {
    let (mut renumbered, mut done) = (String::new(), 0);
    for block in blocks::split(answer) {
        let (Block::Prose(text) | Block::Source(text)) = block else { continue };
        for cited in all_in(text) {
            let (start, Ok(number)) =
                (cited.as_ptr().addr() - answer.as_ptr().addr(), cited.parse())
            else {
                continue;
            };
            renumbered.extend([&answer[done..start], &renumber(number).to_string()]);
            done = start + cited.len();
        }
    }
    renumbered + &answer[done..]
}

/// The passage numbers that `text` cites, as the parts of it that they are. An index such as `v[5]`
/// cites nothing.
pub(super) fn all_in(text: &str) -> impl Iterator<Item = &str> {
    let groups = CODE.split(text).flat_map(|prose| CITATION.find_iter(prose));
    groups
        .flat_map(|it| it.as_str().split(|c: char| !c.is_ascii_digit()))
        .filter(|it| !it.is_empty())
}

pub(super) fn removed_from(sentence: &str) -> Cow<'_, str> {
    CITATION.replace_all(sentence, "")
}
