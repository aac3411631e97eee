//! Reads a sentence: its figures, names and clauses, and how far each negation reaches.

use unicode_segmentation::UnicodeSegmentation;

use super::{
    figure,
    lexicon::{Class, Language, Role, Sense},
    sentence::{Kind, Sentence, Word},
};

impl<'a> Sentence<'a> {
    /// `around` is the language of the text that it stands in.
    pub(super) fn read(text: &'a str, around: Language) -> Self {
        let mut reader = Reader {
            sentence: Self { text, language: around.or_that_of(text), words: Vec::new() },
            clause: 0,
            is_denying: false,
            follows_ne: false,
            is_opening: true,
        };
        let tokens = tokens(text);
        let (mut at, mut offset) = (0, 0);
        while at < tokens.len() {
            let is_blank = tokens[at].trim().is_empty();
            let figure = (!is_blank).then(|| figure::read(&tokens[at..], reader.sentence.language));
            let (keys, taken) = figure.flatten().unwrap_or((Vec::new(), 1));
            let end = offset + tokens[at..at + taken].iter().map(|it| it.len()).sum::<usize>();
            let (before, token, after) = (&text[..offset], &text[offset..end], &text[end..]);
            if keys.is_empty() && !is_blank {
                reader.token(before, token, after);
            }
            keys.into_iter().for_each(|key| reader.figure(before, token, after, key));
            (at, offset) = (at + taken, end);
        }
        reader.sentence
    }
}

/// The pieces of `text`, with "10ms" and "l'option" taken apart.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for token in text.split_word_bounds() {
        if token.starts_with(|c: char| c.is_ascii_digit()) {
            let (number, unit) =
                token.split_at(token.find(char::is_alphabetic).unwrap_or(token.len()));
            tokens.extend([number, unit].into_iter().filter(|it| !it.is_empty()));
        } else if is_contraction(token) {
            tokens.push(token);
        } else {
            tokens.extend(token.split_inclusive(['\'', '’', ':']));
        }
    }
    tokens
}

fn is_contraction(token: &str) -> bool {
    ["n't", "n’t", "N'T"].iter().any(|it| token.ends_with(it))
}

/// Whether the negation between these is that of "not only" or "whether or not".
fn denies_nothing(before: &str, after: &str) -> bool {
    let is_stress =
        ["only", "just", "nur", "seulement"].iter().any(|it| after.trim_start().starts_with(it));
    is_stress || before.trim_end().ends_with("whether or")
}

/// Whether `word` is a negation in any of the languages.
pub(super) fn is_negation(word: &str) -> bool {
    let roles = [Language::English, Language::French, Language::German].map(|it| it.role(word));
    is_contraction(word)
        || roles.contains(&Some(Role::Negation))
        || roles.contains(&Some(Role::Lack))
}

struct Reader<'a> {
    sentence: Sentence<'a>,
    clause: usize,
    is_denying: bool,
    follows_ne: bool,
    /// Here any word would have a capital.
    is_opening: bool,
}

impl<'a> Reader<'a> {
    fn token(&mut self, before: &str, token: &'a str, after: &str) {
        let text = token.trim_matches(['_', '\'', '’', ':']);
        if !text.contains(|c: char| c.is_alphanumeric() || "$€£¥%".contains(c)) {
            if matches!(token, "," | ";" | ":" | "(" | ")" | "—" | "–" | "|" | "." | "!" | "?")
            {
                self.end_clause();
            }
            self.is_opening |= matches!(token, ":" | "|" | "\"" | "“" | "." | "!" | "?" | "—");
            return;
        }
        let (word, language) = (text.to_lowercase(), self.sentence.language);
        let has_capital = text.starts_with(char::is_uppercase) && !self.is_opening;
        let is_by_digit = before.trim_end().ends_with(|c: char| c.is_ascii_digit())
            || after.trim_start().starts_with(|c: char| c.is_ascii_digit());
        // As in "plan A".
        let is_letter = has_capital && text.len() == 1 && text != "I";
        self.is_opening = false;
        self.follows_ne |= language == Language::French && matches!(&*word, "ne" | "n");
        match language.role(&word) {
            _ if is_contraction(&word) || (self.follows_ne && word == "plus") => {
                self.deny(text, true)
            }
            // This one answers a question.
            Some(Role::Negation) if before.is_empty() && after.starts_with(',') => {}
            Some(Role::Negation) if denies_nothing(before, after) => {
                self.push(text, Kind::Negation, String::new(), None);
            }
            Some(Role::Negation) => self.deny(text, true),
            Some(Role::Lack) => self.deny(text, false),
            Some(Role::Joint) if self.is_denying && matches!(&*word, "or" | "ou" | "oder") => {}
            Some(Role::Joint) => self.end_clause(),
            Some(Role::Month(month)) if word != "may" || has_capital || is_by_digit => {
                self.push(text, Kind::Figure, figure::month(month), None);
            }
            Some(Role::Grammar | Role::Filler) if !is_letter => {}
            _ if word.contains(|c: char| c.is_ascii_digit()) => {
                self.push(text, Kind::Figure, word, None)
            }
            _ => {
                let is_code = before.ends_with(['`', '-']) && after.starts_with('`');
                self.word(text, is_code || (has_capital && language != Language::German));
            }
        }
    }

    fn word(&mut self, text: &'a str, is_set_apart: bool) {
        let language = self.sentence.language;
        // The stemmer would not take "CPUs" for a plural.
        let singular =
            text.strip_suffix('s').filter(|it| it.len() > 1 && it.ends_with(char::is_uppercase));
        let stem = language.stem(&singular.unwrap_or(text).to_lowercase());
        let sense = language.sense(&text.to_lowercase(), &stem);
        let is_identifier =
            text.contains(['_', '.']) || text.chars().skip(1).any(char::is_uppercase);
        let is_name =
            (is_identifier || is_set_apart) && sense.is_none_or(|it| it.class != Class::Unit);
        self.push(text, if is_name { Kind::Name } else { Kind::Plain }, stem, sense);
    }

    fn figure(&mut self, before: &str, text: &'a str, after: &str, mut key: String) {
        let signs = ['$', '€', '£', '¥'];
        let is_money = before.trim_end().ends_with(signs)
            || after.trim_start().starts_with(signs)
            || after.trim_start().get(..3).is_some_and(|it| it.eq_ignore_ascii_case("eur"));
        if let (true, Ok(amount)) = (is_money, key.parse::<f64>()) {
            key = amount.to_string();
        }
        if before.ends_with(" -") || before.ends_with('−') {
            key.insert(0, '-');
        }
        self.is_opening = false;
        self.push(text, Kind::Figure, key, None);
    }

    fn deny(&mut self, text: &'a str, is_of_clause: bool) {
        // French and German put the negation after the verb.
        if is_of_clause && self.sentence.language != Language::English {
            let verb = self.sentence.words.last_mut().filter(|it| it.clause == self.clause);
            verb.into_iter().for_each(|it| it.is_denied = true);
        }
        self.push(text, Kind::Negation, String::new(), None);
        (self.is_denying, self.follows_ne) = (true, false);
    }

    fn end_clause(&mut self) {
        self.clause += 1;
        (self.is_denying, self.follows_ne) = (false, false);
    }

    fn push(&mut self, text: &'a str, kind: Kind, stem: String, sense: Option<Sense>) {
        let (clause, is_denied) = (self.clause, self.is_denying);
        let reversed =
            self.sentence.language.reversed(&text.to_lowercase()).filter(|_| sense.is_none());
        self.sentence.words.push(Word { text, kind, stem, sense, reversed, clause, is_denied });
    }
}
