//! The language of a text, and the stems of its words.

use foldhash::HashMap;
use tantivy::tokenizer::{self, RawTokenizer, Stemmer, TextAnalyzer};

use super::filler::{self, Listed};

/// How much of a text is looked at to tell its language.
const SAMPLE: usize = 600;

/// The languages whose words are stemmed. Any other is taken for English.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    French,
    German,
}

impl Language {
    pub(super) const ALL: [Self; 3] = [Self::English, Self::French, Self::German];

    /// Tells it by small words, and by the letters that English lacks.
    pub fn of(text: &str) -> Self {
        let (mut votes, mut plain) = ([0; 3], String::new());
        for word in text[..text.floor_char_boundary(SAMPLE)].split(|c: char| !c.is_alphabetic()) {
            let has = |letters: &[char]| !word.is_ascii() && word.contains(letters);
            let language = if has(&['ä', 'ö', 'ü', 'ß', 'Ä', 'Ö', 'Ü']) {
                Self::German
            } else if has(&['é', 'è', 'ê', 'à', 'ç', 'ô', 'û', 'ù', 'î', 'É']) {
                Self::French
            } else {
                word.clone_into(&mut plain);
                plain.make_ascii_lowercase();
                match filler::listed(&plain) {
                    // Single letters are as often flags and variables.
                    Some(Listed::Filler(language)) if word.len() > 1 => language,
                    _ => continue,
                }
            };
            votes[language as usize] += 1;
        }
        match votes {
            [0, 0, 0] => Self::English,
            [english, french, german] if english > french.max(german) => Self::English,
            [_, french, german] if french > german => Self::French,
            _ => Self::German,
        }
    }

    /// Its ISO 639-1 code.
    pub fn code(self) -> &'static str {
        ["en", "fr", "de"][self as usize]
    }
}

/// Stemming takes longer than all else in indexing, and text is mostly the same few words.
#[derive(Clone)]
pub(super) struct Stems([(TextAnalyzer, HashMap<String, String>); 3]);

impl Default for Stems {
    fn default() -> Self {
        use tokenizer::Language::{English, French, German};
        Self([English, French, German].map(|language| {
            let stemmer =
                TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::new(language));
            (stemmer.build(), HashMap::default())
        }))
    }
}

impl Stems {
    const REMEMBERED: usize = 1 << 16;

    /// Turns a word of that language into its term. Each language has terms of its own, and a search looks
    /// a word up in all three. So a text whose language is mistaken is still found by its very words.
    pub(super) fn apply(&mut self, language: Language, word: &mut String) {
        let (stemmer, known) = &mut self.0[language as usize];
        if let Some(term) = known.get(word) {
            return word.clone_from(term);
        }
        if known.len() == Self::REMEMBERED {
            known.clear();
        }
        let mut term = stemmer.token_stream(word).next().map_or(&*word, |it| &it.text).clone();
        if language != Language::English {
            term.extend([" ", language.code()]);
        }
        known.insert(std::mem::replace(word, term.clone()), term);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_told_by_its_small_words_and_letters() {
        for (text, code) in [
            ("how do I restore the café's backup", "en"),
            ("pgrestore --clean", "en"),
            ("comment restaurer une sauvegarde", "fr"),
            ("Déboguer", "fr"),
            ("wie stelle ich eine Sicherung wieder her", "de"),
            ("Schlüssel", "de"),
            ("Was tun bei Papierstau im Drucker", "de"),
        ] {
            assert_eq!(Language::of(text).code(), code, "{text}");
        }
    }
}
