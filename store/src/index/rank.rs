//! How well a passage or a manifest matches an intent, and whether that is enough.
//!
//! Each term of the intent has a weight, by its role and its rarity. A document earns part of that
//! weight by holding the term at all, and the rest as in BM25: by holding it often for its length.
//! Lengths are compared with a constant and not with the index's average, so a score means the same
//! for a manifest and a passage, and in an index of any size.

use std::cmp::Ordering;

use tantivy::{
    DocSet, Searcher, SegmentReader, TERMINATED, Term,
    postings::Postings,
    schema::{Field, IndexRecordOption},
};

use super::{
    intent::{self, IntentTerm, Role},
    schema::FIELDS,
};

/// Imagined documents that hold none of the words. Without them, every word of a lone note would
/// count as common and weigh nothing against a word that it lacks.
const UNSEEN_DOCUMENTS: f32 = 100.0;
/// Past one document in this many, a word is simply rare, and a missing one can't outweigh the rest.
const RAREST: f32 = 1000.0;

/// The part of a term's weight that one mention earns, however long the passage.
const MENTION: f32 = 0.5;
/// BM25's `k1` and `b`, and the length in terms that counts as usual.
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
const USUAL_LENGTH: f32 = 100.0;
/// A list this long holds most words by chance, so a mention in it earns half as much.
const DICTIONARY_LENGTH: f32 = 6000.0;

/// The share that covers an intent of up to two words, and what that falls towards for long ones,
/// which say more than any one passage repeats.
const SHORT_INTENT_SHARE: f32 = 0.55;
const LONG_INTENT_SHARE: f32 = 0.25;

/// An intent, weighed against one state of the index.
pub(super) struct Query<'a> {
    terms: Vec<IntentTerm<'a>>,
    weights: Vec<f32>,
    /// The bits of [`Tally::terms`] that make a document a match.
    wanted: u64,
    total_weight: f32,
    /// The content weight that a document must earn to cover the intent.
    enough: f32,
}

/// What one document has earned.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    /// A bit for each term that it holds.
    terms: u64,
    content: f32,
    filler: f32,
}

/// How well one document matches.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grade {
    terms: u64,
    /// From 0 to 1. It is at least one half exactly when the document covers the intent.
    pub(super) relevance: f32,
    pub(super) covers: bool,
}

impl Grade {
    pub(super) fn best_first(&self, other: &Self) -> Ordering {
        other.relevance.total_cmp(&self.relevance)
    }
}

impl<'a> Query<'a> {
    pub(super) fn new(text: &'a str, searcher: &Searcher) -> tantivy::Result<Self> {
        let terms = intent::searched_terms(text);
        let weights = terms.iter().map(|term| Ok(importance(term.role) * rarity(term, searcher)?));
        let weights = weights.collect::<tantivy::Result<Vec<_>>>()?;

        let (mut wanted, mut words, mut content_weight) = (0, 0.0, 0.0);
        for (at, term) in terms.iter().enumerate().filter(|(_, term)| term.role.is_content()) {
            wanted |= 1 << at;
            words += importance(term.role);
            content_weight += weights[at];
        }
        let (wanted, enough) = match wanted {
            // `where` and `if` can be looked up, though nothing covers them.
            0 => (u64::MAX, f32::INFINITY),
            _ => (wanted, content_weight * covering_share(words)),
        };
        Ok(Self { total_weight: weights.iter().sum(), terms, weights, wanted, enough })
    }

    /// A tally for each document of `segment`. A term counts in the first of `fields` to hold it.
    pub(super) fn tally(
        &self,
        segment: &SegmentReader,
        fields: &[Field],
    ) -> tantivy::Result<Vec<Tally>> {
        let mut tallies = vec![Tally::default(); segment.max_doc() as usize];
        for &field in fields {
            let index = segment.inverted_index(field)?;
            let lengths = segment.get_fieldnorms_reader(field)?;
            for (at, (term, weight)) in self.terms.iter().zip(&self.weights).enumerate() {
                let key = Term::from_field_text(field, &term.stem);
                let postings = index.read_postings(&key, IndexRecordOption::WithFreqs)?;
                let Some(mut postings) = postings else { continue };
                while postings.doc() != TERMINATED {
                    let earned = credit(postings.term_freq(), lengths.fieldnorm(postings.doc()));
                    tallies[postings.doc() as usize].add(1 << at, term.role, weight * earned);
                    postings.advance();
                }
            }
        }
        Ok(tallies)
    }

    /// Judges a tally; `None` if the document is no match at all.
    pub(super) fn grade(&self, tally: &Tally) -> Option<Grade> {
        let terms = tally.terms & self.wanted;
        (terms != 0).then(|| {
            let covers = tally.content >= self.enough;
            let share = (tally.content + tally.filler) / self.total_weight;
            Grade { terms, covers, relevance: (f32::from(covers) + share) / 2.0 }
        })
    }

    /// The intent's words that a document holds, as typed.
    pub(super) fn matched_words(&self, grade: &Grade) -> Vec<String> {
        let held = self.terms.iter().enumerate().filter(|(at, _)| grade.terms & (1 << at) != 0);
        intent::typed(held.map(|(_, term)| term))
    }
}

impl Tally {
    fn add(&mut self, bit: u64, role: Role, earned: f32) {
        if self.terms & bit == 0 {
            self.terms |= bit;
            *(if role.is_content() { &mut self.content } else { &mut self.filler }) += earned;
        }
    }
}

/// What a term counts for, in words.
fn importance(role: Role) -> f32 {
    match role {
        Role::Subject => 1.0,
        Role::Piece => 0.5,
        Role::Vague => 0.3,
        Role::Filler => 0.2,
    }
}

fn rarity(term: &IntentTerm, searcher: &Searcher) -> tantivy::Result<f32> {
    let mut holders = 0;
    for field in FIELDS.searched() {
        holders += searcher.doc_freq(&Term::from_field_text(field, &term.stem))?;
    }
    // Removed documents are among the holders until their segment is merged, so count them here too.
    let documents: f32 = searcher.segment_readers().iter().map(|it| it.max_doc() as f32).sum();
    let one_in = (documents + UNSEEN_DOCUMENTS) / (holders as f32 + 1.0);
    Ok(one_in.min(RAREST).ln_1p())
}

/// The part of a term's weight, below 1, that `count` mentions among `length` terms earn.
fn credit(count: u32, length: u32) -> f32 {
    let (count, length) = (count as f32, length as f32);
    let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / USUAL_LENGTH);
    let mention = MENTION / (1.0 + (length / DICTIONARY_LENGTH).powi(2));
    mention + (1.0 - MENTION) * count / (count + damping)
}

fn covering_share(words: f32) -> f32 {
    LONG_INTENT_SHARE + (SHORT_INTENT_SHARE - LONG_INTENT_SHARE) * 2.0 / words.max(2.0)
}
