//! A long row of words, in which a run of them is found in bounded time.

use std::collections::HashMap;

/// The most places at which one word is looked at. It keeps repetitive evidence from costing
/// time quadratic in its size.
pub(super) const MAX_PLACES: usize = 256;

#[derive(Default)]
pub(super) struct Sequence {
    pub(super) words: Vec<String>,
    places: HashMap<String, Vec<usize>>,
}

impl Sequence {
    pub(super) fn push(&mut self, word: String) {
        self.places.entry(word.clone()).or_default().push(self.words.len());
        self.words.push(word);
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.places.contains_key(word)
    }

    /// The places at which `run` starts.
    pub(super) fn find(&self, run: &[String]) -> impl Iterator<Item = usize> {
        let places = run.iter().map(|word| self.places.get(word).map_or(&[][..], Vec::as_slice));
        let (offset, rarest) =
            places.enumerate().min_by_key(|(_, it)| it.len()).unwrap_or_default();
        let starts = rarest.iter().filter_map(move |place| place.checked_sub(offset));
        starts.take(MAX_PLACES).filter(move |&start| self.words[start..].starts_with(run))
    }
}
