//! What the gate knows of English, French and German, from a word list for each.
//!
//! A line of a list is a label and its words. On `word`, `degree` and `unit` lines, words that
//! stand together mean the same, and a `|` parts those that exclude each other.

use std::{collections::HashMap, sync::LazyLock};

use frostem::{Algorithm, Stemmer};

/// How many words of a text tell its language.
const SAMPLE: usize = 400;

static LEXICONS: LazyLock<[Lexicon; 3]> = LazyLock::new(|| {
    [
        Lexicon::read(include_str!("en.txt"), Algorithm::English),
        Lexicon::read(include_str!("fr.txt"), Algorithm::French),
        Lexicon::read(include_str!("de.txt"), Algorithm::German),
    ]
});

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Language {
    #[default]
    English,
    French,
    German,
}

/// What a word does, if it does not name or describe something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Grammar,
    /// It frames a statement and adds nothing to it.
    Filler,
    /// It starts a clause.
    Joint,
    Negation,
    /// A negation of only what follows it: "without".
    Lack,
    Number(u32),
    Month(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    /// A quantifier, a modal or an all-purpose verb. A paraphrase may bring its own.
    Degree,
    Unit,
}

/// A meaning that several words share.
#[derive(Clone, Copy)]
pub(super) struct Sense {
    /// The first of those words.
    pub(super) name: &'static str,
    pub(super) class: Class,
    line: &'static str,
}

impl Sense {
    pub(super) fn excludes(self, other: Self) -> bool {
        self.name != other.name && self.line == other.line
    }
}

struct Lexicon {
    stemmer: Stemmer,
    roles: HashMap<&'static str, Role>,
    /// By spelling and by stem, since words of different senses may share a stem.
    senses: HashMap<String, Sense>,
    reversing: Vec<&'static str>,
    denying: Vec<String>,
}

impl Language {
    /// The language that most of the grammar words of `text` are in; `self` in a tie.
    pub(super) fn or_that_of(self, text: &str) -> Self {
        let all = [Self::English, Self::French, Self::German];
        let mut votes = [0; 3];
        let words = text.split_whitespace().take(SAMPLE).filter(|it| it.len() > 1);
        for word in words.map(|it| it.trim_end_matches(['.', ',']).to_lowercase()) {
            for language in all {
                let role = language.role(&word);
                votes[language as usize] += u32::from(role.is_some_and(|it| it != Role::Filler));
            }
        }
        all.into_iter().max_by_key(|it| (votes[*it as usize], *it == self)).unwrap_or(self)
    }

    pub(super) fn role(self, word: &str) -> Option<Role> {
        self.lexicon().roles.get(word).copied()
    }

    pub(super) fn stem(self, word: &str) -> String {
        self.lexicon().stemmer.stem(word).into()
    }

    pub(super) fn sense(self, word: &str, stem: &str) -> Option<Sense> {
        let senses = &self.lexicon().senses;
        senses.get(word).or_else(|| senses.get(stem)).copied()
    }

    /// The stem of "safe", if `word` is "unsafe".
    pub(super) fn reversed(self, word: &str) -> Option<String> {
        let rest =
            self.lexicon().reversing.iter().filter_map(|it| word.strip_prefix(it)).next_back();
        rest.filter(|it| it.len() > 3).map(|it| self.stem(it))
    }

    /// Whether a stem can say what a negation would, as in "prevents" or "missing".
    pub(super) fn denies(self, stem: &str) -> bool {
        self.lexicon().denying.iter().any(|it| it == stem)
    }

    fn lexicon(self) -> &'static Lexicon {
        &LEXICONS[self as usize]
    }
}

impl Lexicon {
    fn read(list: &'static str, algorithm: Algorithm) -> Self {
        let mut it = Self {
            stemmer: Stemmer::new(algorithm),
            roles: HashMap::new(),
            senses: HashMap::new(),
            reversing: Vec::new(),
            denying: Vec::new(),
        };
        for (label, line) in list.lines().filter_map(|line| line.split_once(": ")) {
            let words = line.split(' ');
            let each = |role| words.clone().map(move |word| (word, role));
            let valued = |role: fn(u32) -> Role| {
                let pairs = words.clone().filter_map(|word| word.split_once('='));
                pairs.filter_map(move |(word, value)| Some((word, role(value.parse().ok()?))))
            };
            match label {
                "grammar" => it.roles.extend(each(Role::Grammar)),
                "filler" => it.roles.extend(each(Role::Filler)),
                "joint" => it.roles.extend(each(Role::Joint)),
                "negation" => it.roles.extend(each(Role::Negation)),
                "lack" => it.roles.extend(each(Role::Lack)),
                "number" => it.roles.extend(valued(Role::Number)),
                "month" => it.roles.extend(valued(Role::Month)),
                "reversing" => it.reversing.extend(words),
                "denying" => it.denying.extend(words.map(|word| it.stemmer.stem(word).into())),
                "word" => it.add_senses(line, Class::Word),
                "degree" => it.add_senses(line, Class::Degree),
                "unit" => it.add_senses(line, Class::Unit),
                _ => unreachable!("a word list has the unknown label {label}"),
            }
        }
        it
    }

    fn add_senses(&mut self, line: &'static str, class: Class) {
        for words in line.split(" | ") {
            let name = words.split_once(' ').map_or(words, |(first, _)| first);
            let sense = Sense { name, class, line };
            for word in words.split(' ') {
                self.senses.insert(word.into(), sense);
                self.senses.entry(self.stemmer.stem(word).into()).or_insert(sense);
            }
        }
    }
}
