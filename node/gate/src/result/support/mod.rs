//! Whether the evidence says, in other words, what a sentence says.
//!
//! A paraphrase brings words of its own, so few new words prove nothing. What counts against a
//! claim is a word that stands where the evidence has another figure, name or meaning.

mod negation;
mod swap;

use super::{
    doubt::Doubt,
    index::Index,
    lexicon::Class,
    sentence::{Kind, Sentence, Word},
    spot::Spot,
};

/// So many new words in a row are a statement of their own.
const NEW_IN_A_ROW: usize = 4;

/// The share of a claim's words that may be new, in percent, by how many sentences it draws on.
/// A summary needs more words of its own than a restatement does.
fn allowance(sentences: usize) -> usize {
    (20 + 10 * sentences).min(50)
}

/// A claim beside the sentences of the evidence that are closest to it.
pub(super) struct Comparison<'a> {
    claim: &'a Sentence<'a>,
    index: &'a Index<'a>,
    related: Vec<usize>,
}

/// A word of the evidence, and its [`Spot::likeness`] to one of the claim.
type Match<'a> = (Spot<'a>, f32);

impl<'a> Comparison<'a> {
    pub(super) fn of(claim: &'a Sentence<'a>, index: &'a Index<'a>) -> Self {
        Self { claim, index, related: index.related(claim) }
    }

    /// The most specific objection to the claim.
    pub(super) fn doubt(&self) -> Option<Doubt> {
        let checks = [
            Self::figure,
            Self::opposite,
            Self::name,
            Self::added_negation,
            Self::dropped_negation,
            Self::restriction,
        ];
        let mut doubts =
            checks.iter().flat_map(|check| self.ours().filter_map(|it| check(self, it)));
        doubts.next().or_else(|| self.addition())
    }

    pub(super) fn doubt_figures(&self) -> Option<Doubt> {
        self.ours().find_map(|it| self.figure(it))
    }

    fn addition(&self) -> Option<Doubt> {
        let has_weight =
            |it: &Word| it.kind != Kind::Negation && !it.is(Class::Degree) && it.key() != "1";
        let is_new = |it: &Spot| !self.index.has_near(it.word(), &self.related);
        let words = Vec::from_iter(self.ours().filter(|it| has_weight(it.word())));
        let new = Vec::from_iter(words.iter().copied().filter(is_new));
        let has_row = words
            .windows(NEW_IN_A_ROW)
            .any(|row| row.iter().all(|it| is_new(it) && it.word().clause == row[0].word().clause));
        let are_many = 100 * new.len() > allowance(self.related.len()) * words.len();
        // In a short sentence one word is a large share. It must have pushed another one out.
        let is_stray = matches!(new[..], [one] if words.len() > 2
            && !self.theirs().any(|it| one.has_place_of(it) && !self.has(it)));
        let new = Vec::from_iter(new.into_iter().map(Spot::word));
        (has_row || (are_many && !is_stray)).then(|| Doubt::missing(&new, self.closest()))
    }

    fn ours(&self) -> impl Iterator<Item = Spot<'a>> + Clone {
        Spot::all_in(self.claim)
    }

    fn theirs(&self) -> impl Iterator<Item = Spot<'a>> {
        self.related.iter().flat_map(|&place| Spot::all_in(&self.index.sentences[place]))
    }

    /// The first word that the closest sentence shares with the claim.
    fn closest(&self) -> Option<Spot<'a>> {
        self.theirs().find(|it| self.has(*it))
    }

    fn has(&self, theirs: Spot) -> bool {
        self.ours().any(|it| it.word().key() == theirs.word().key())
    }

    /// Among the words of the evidence that `fit`, the one whose surroundings are most like ours.
    fn best(&self, ours: Spot, fit: impl Fn(Spot) -> bool) -> Option<Match<'a>> {
        let rated = self.theirs().filter(|it| fit(*it)).map(|it| (it, ours.likeness(it)));
        rated.reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    /// Where the evidence has the same word in the most similar surroundings.
    fn same(&self, ours: Spot) -> Option<Match<'a>> {
        self.best(ours, |it| it.word().key() == ours.word().key())
    }
}
