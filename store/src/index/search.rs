//! Finding the best passages, and the best bundles.

use std::collections::HashSet;

use protocol::BundleKey;
use tantivy::{
    DocAddress, DocId, DocSet, SegmentReader, TERMINATED, TantivyDocument,
    schema::IndexRecordOption,
};

use super::{
    Index, IndexError, Passage,
    rank::{Grade, Query},
    schema::{self, FIELDS},
};

/// A passage that holds some of a query's words.
#[derive(Debug, Clone, PartialEq)]
pub struct PassageHit {
    pub bundle: BundleKey,
    pub passage: Passage,
    /// On the scale of [`BundleHit::relevance`].
    pub score: f32,
    /// Whether it is good enough to quote as the answer.
    pub answers: bool,
}

/// A bundle, judged by its manifest or its best passage, whichever matches better.
#[derive(Debug, Clone, PartialEq)]
pub struct BundleHit {
    pub bundle: BundleKey,
    /// From 0 to 1, and above one half exactly when the bundle covers the intent.
    pub relevance: f32,
    /// Whether the match is good enough to use or fetch the bundle.
    pub covers: bool,
    /// The intent's words that matched, as typed.
    pub words: Vec<String>,
    /// The best passage's source, or `None` if the manifest matched best.
    pub source: Option<String>,
}

type Match = (Grade, DocAddress);

impl Index {
    /// The best passages for `query`, which is plain text. Those that answer it come first.
    pub fn passages(
        &self,
        query: &str,
        within: Option<&BundleKey>,
        limit: usize,
    ) -> Result<Vec<PassageHit>, IndexError> {
        let searcher = self.reader.searcher();
        let query = Query::new(query, &searcher)?;
        let mut matches = Vec::new();
        for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
            let documents = documents(segment, within)?;
            if documents.is_empty() {
                continue;
            }
            let tallies = query.tally(segment, &[FIELDS.passage])?;
            matches.extend(documents.into_iter().filter_map(|document| {
                let grade = query.grade(&tallies[document as usize])?;
                Some((grade, DocAddress::new(ordinal, document)))
            }));
        }
        let hits = best(matches, limit).into_iter().map(|(grade, address)| {
            let document: TantivyDocument = searcher.doc(address)?;
            Ok(PassageHit {
                bundle: schema::read_bundle(&document)?,
                passage: schema::read_passage(&document).ok_or(IndexError::Damaged("passage"))?,
                score: grade.relevance,
                answers: grade.covers,
            })
        });
        hits.collect()
    }

    /// The best bundles for `intent`, each once. Those that cover it come first.
    pub fn bundles(&self, intent: &str, limit: usize) -> Result<Vec<BundleHit>, IndexError> {
        let searcher = self.reader.searcher();
        let query = Query::new(intent, &searcher)?;
        let mut matches = Vec::new();
        for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
            matches.extend(best(best_of_each_bundle(&query, segment, ordinal)?, limit));
        }
        // A bundle can lie in several segments.
        let mut seen = HashSet::new();
        let mut hits = Vec::new();
        for (grade, address) in best(matches, usize::MAX) {
            if hits.len() == limit {
                break;
            }
            let document: TantivyDocument = searcher.doc(address)?;
            let bundle = schema::read_bundle(&document)?;
            if seen.insert(bundle.clone()) {
                hits.push(BundleHit {
                    bundle,
                    relevance: grade.relevance,
                    covers: grade.covers,
                    words: query.matched_words(&grade),
                    source: schema::read_passage(&document).map(|passage| passage.source),
                });
            }
        }
        Ok(hits)
    }
}

/// The documents of `segment` that have not been removed, of one bundle or of all.
fn documents(segment: &SegmentReader, within: Option<&BundleKey>) -> tantivy::Result<Vec<DocId>> {
    let Some(bundle) = within else { return Ok(segment.doc_ids_alive().collect()) };
    let term = schema::bundle_term(bundle);
    let index = segment.inverted_index(term.field())?;
    let mut documents = Vec::new();
    if let Some(mut postings) = index.read_postings(&term, IndexRecordOption::Basic)? {
        while postings.doc() != TERMINATED {
            documents.push(postings.doc());
            postings.advance();
        }
    }
    documents.retain(|document| !segment.is_deleted(*document));
    Ok(documents)
}

fn best_of_each_bundle(
    query: &Query,
    segment: &SegmentReader,
    ordinal: u32,
) -> Result<Vec<Match>, IndexError> {
    let damaged = || IndexError::Damaged("list of bundles");
    let bundles = segment.fast_fields().str(schema::BUNDLE)?.ok_or_else(damaged)?;
    let tallies = query.tally(segment, &FIELDS.searched())?;
    let mut leaders: Vec<Option<Match>> = vec![None; bundles.num_terms()];
    for document in segment.doc_ids_alive() {
        let Some(grade) = query.grade(&tallies[document as usize]) else { continue };
        let leader = bundles.ords().first(document).and_then(|it| leaders.get_mut(it as usize));
        let leader = leader.ok_or_else(damaged)?;
        if leader.is_none_or(|(best, _)| grade.relevance > best.relevance) {
            *leader = Some((grade, DocAddress::new(ordinal, document)));
        }
    }
    Ok(leaders.into_iter().flatten().collect())
}

fn best(mut matches: Vec<Match>, limit: usize) -> Vec<Match> {
    let order = |a: &Match, b: &Match| b.0.relevance.total_cmp(&a.0.relevance).then(a.1.cmp(&b.1));
    if matches.len() > limit {
        matches.select_nth_unstable_by(limit, order);
        matches.truncate(limit);
    }
    matches.sort_unstable_by(order);
    matches
}
