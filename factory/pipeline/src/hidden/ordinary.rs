//! The hidden characters that emoji and ordinary writing need.

use super::{Run, tag_letter};

const ZERO_WIDTH_SPACE: char = '\u{200b}';
const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
const SOFT_HYPHEN: char = '\u{ad}';
const GRAPHEME_JOINER: char = '\u{34f}';
const DIRECTION_MARKS: [char; 3] = ['\u{200e}', '\u{200f}', '\u{61c}'];
const KEYCAPS: &str = "#*0123456789";
const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';

impl Run<'_> {
    /// `right_to_left` says whether the run's line has letters of such a script.
    pub(super) fn is_ordinary(&self, right_to_left: bool) -> bool {
        self.is_emoji() || self.is_flag() || self.is_variant() || self.is_writing(right_to_left)
    }

    fn is_emoji(&self) -> bool {
        let Some(before) = self.before else { return false };
        match self.hidden {
            "\u{fe0e}" | "\u{fe0f}" => is_pictograph(before) || KEYCAPS.contains(before),
            "\u{200d}" | "\u{fe0f}\u{200d}" => {
                is_pictograph(before) && self.after.is_some_and(is_pictograph)
            }
            _ => false,
        }
    }

    /// A country's two letters and up to three for its part leave no room for a message.
    fn is_flag(&self) -> bool {
        let is_code = |tag| matches!(tag_letter(tag), Some('a'..='z' | '0'..='9'));
        self.before == Some(BLACK_FLAG)
            && self.hidden.strip_suffix(CANCEL_TAG).is_some_and(|code| {
                (3..=5).contains(&code.chars().count()) && code.chars().all(is_code)
            })
    }

    /// One selector after a character that has variants.
    fn is_variant(&self) -> bool {
        let mut hidden = self.hidden.chars();
        let (Some(base), Some(selector), None) = (self.before, hidden.next(), hidden.next()) else {
            return false;
        };
        match u32::from(selector) {
            0xFE00..=0xFE02 => !base.is_ascii(),
            0xE0100..=0xE011F => {
                matches!(u32::from(base), 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF)
            }
            0x180B..=0x180F => matches!(u32::from(base), 0x1800..=0x18AF),
            _ => false,
        }
    }

    /// Typists double a joiner, or put a mark next to one, but go no further.
    fn is_writing(&self, right_to_left: bool) -> bool {
        let neighbours = [self.before, self.after];
        let beside = |test: fn(char) -> bool| neighbours.into_iter().flatten().any(test);
        let belongs = |character| match character {
            NON_JOINER | JOINER | GRAPHEME_JOINER => beside(uses_joiners),
            ZERO_WIDTH_SPACE => beside(has_no_spaces),
            SOFT_HYPHEN => neighbours.iter().all(|it| it.is_some_and(char::is_alphabetic)),
            _ => right_to_left && DIRECTION_MARKS.contains(&character),
        };
        self.hidden.chars().nth(2).is_none() && self.hidden.chars().all(belongs)
    }
}

pub(super) fn is_right_to_left(character: char) -> bool {
    // The Arabic letter mark can't vouch for itself.
    character != '\u{61c}'
        && matches!(
            u32::from(character),
            0x590..=0x8FF | 0xFB1D..=0xFDFF | 0xFE70..=0xFEFC | 0x1E900..=0x1E95F
        )
}

/// Also the scripts from Devanagari to Myanmar, Khmer and Mongolian.
fn uses_joiners(character: char) -> bool {
    is_right_to_left(character) || matches!(u32::from(character), 0x900..=0x109F | 0x1780..=0x18AF)
}

/// Thai, Lao, Tibetan, Myanmar and Khmer, where a zero-width space ends a word.
fn has_no_spaces(character: char) -> bool {
    matches!(u32::from(character), 0xE00..=0x109F | 0x1780..=0x17FF)
}

/// The blocks that emoji lie in.
fn is_pictograph(character: char) -> bool {
    "©®‼⁉〰〽㊗㊙".contains(character)
        || matches!(u32::from(character), 0x2100..=0x2BFF | 0x1F000..=0x1FAFF)
}
