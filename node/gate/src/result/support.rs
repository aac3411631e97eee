//! An index of the evidence, which finds a quote or a claim's support in bounded time.

use std::collections::{BTreeMap, HashMap};

use super::terms::{self, Terms};

/// The most places at which one word is looked at. It keeps repetitive evidence from costing
/// time quadratic in its size.
const MAX_PLACES: usize = 256;
/// How many of the sentences that share most terms with a claim are tried as its support.
const CANDIDATES: usize = 3;
/// How many sentences before and after a candidate may add to it.
const REACH: usize = 12;
/// The share of a claim's terms that its support must have, in percent.
const MIN_OVERLAP: usize = 60;

#[derive(Default)]
pub(super) struct Index {
    /// Every word of the evidence in order, with an empty word after each text.
    words: Vec<String>,
    word_places: HashMap<String, Vec<usize>>,
    /// Every sentence, with the number of the text that it is in.
    sentences: Vec<(usize, Terms)>,
    term_places: HashMap<String, Vec<usize>>,
}

impl Index {
    pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut index = Self::default();
        for (number, text) in texts.enumerate() {
            for sentence in terms::sentences(text) {
                let start = index.words.len();
                for word in terms::words(sentence) {
                    index.word_places.entry(word.clone()).or_default().push(index.words.len());
                    index.words.push(word);
                }
                let terms = Terms::of(index.words[start..].iter().cloned());
                for term in &terms.all {
                    index.term_places.entry(term.clone()).or_default().push(index.sentences.len());
                }
                index.sentences.push((number, terms));
            }
            index.words.push(String::new());
        }
        index
    }

    /// Whether the words of `quote` stand in one text, in this order.
    pub(super) fn has_quote(&self, quote: &str) -> bool {
        self.has_words(quote, |_| true)
    }

    /// As [`Self::has_quote`], but not if the evidence has a negation just before them.
    pub(super) fn has_sentence(&self, sentence: &str) -> bool {
        self.has_words(sentence, |before| !before.last().is_some_and(|it| terms::is_negation(it)))
    }

    fn has_words(&self, text: &str, may_follow: impl Fn(&[String]) -> bool) -> bool {
        let words: Vec<_> = terms::words(text).collect();
        let places =
            words.iter().map(|word| self.word_places.get(word).map_or(&[][..], Vec::as_slice));
        let Some((offset, rarest)) = places.enumerate().min_by_key(|(_, places)| places.len())
        else {
            return true;
        };
        let mut starts =
            rarest.iter().filter_map(|place| place.checked_sub(offset)).take(MAX_PLACES);
        starts.any(|start| {
            self.words[start..].starts_with(&words) && may_follow(&self.words[..start])
        })
    }

    /// Whether some sentence, with those around it, says what `claim` says.
    pub(super) fn supports(&self, claim: &str) -> bool {
        let claim = Terms::of(terms::words(claim));
        // Figures only break ties, or a wrong one would lead to the sentence where it is right.
        let mut shared = BTreeMap::<usize, [usize; 2]>::new();
        for term in &claim.all {
            for &place in self.term_places.get(term).into_iter().flatten().take(MAX_PLACES) {
                shared.entry(place).or_default()[usize::from(terms::is_figure(term))] += 1;
            }
        }
        let most = shared.values().max();
        let best = shared.iter().filter(|&(_, count)| Some(count) == most);
        claim.all.is_empty() || best.take(CANDIDATES).any(|(&place, _)| self.agrees(&claim, place))
    }

    fn agrees(&self, claim: &Terms, place: usize) -> bool {
        let (text, sentence) = &self.sentences[place];
        let around = &self.sentences
            [place.saturating_sub(REACH)..self.sentences.len().min(place + REACH + 1)];
        let is_near =
            |term: &&String| around.iter().any(|(of, it)| of == text && it.all.contains(*term));
        let (figures, plain): (Vec<_>, Vec<_>) =
            claim.all.iter().partition(|it| terms::is_figure(it));
        // A claim that repeats one sentence must not borrow its figure from the next.
        let repeats = plain.iter().all(|term| sentence.all.contains(*term));
        let has_figure =
            |it| if repeats { sentence.all.contains::<String>(it) } else { is_near(&it) };
        figures.into_iter().all(has_figure)
            && claim.all.iter().filter(is_near).count() * 100 >= claim.all.len() * MIN_OVERLAP
            && !claim.contradicts(sentence)
    }
}
