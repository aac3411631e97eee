//! An index of the evidence, which finds a quote or the sentences near to a claim in bounded time.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use unicode_segmentation::UnicodeSegmentation;

use super::{
    lexicon::Language,
    reader,
    sentence::{self, Kind, Sentence, Word},
    sequence::{MAX_PLACES, Sequence},
};

/// How many sentences of the evidence a claim is compared with.
const RELATED: usize = 8;
/// How many sentences before and after one of those may lend a word to the claim.
const REACH: usize = 12;
/// A sentence is cut after so many bytes, so that comparing two takes bounded time.
const LONGEST: usize = 600;
/// A shorter line was not wrapped, but ended.
const WRAPPED: usize = 50;

#[derive(Default)]
pub(super) struct Index<'a> {
    /// The language of the last text.
    pub(super) language: Language,
    pub(super) sentences: Vec<Sentence<'a>>,
    /// The number of the text that each sentence is in.
    texts: Vec<usize>,
    /// The sentences that have a word, by each of its [`forms`].
    places: HashMap<String, Vec<usize>>,
    /// Every word as it is spelled, with an empty one after each text.
    spellings: Sequence,
    /// Where among those a paragraph starts.
    paragraphs: HashSet<usize>,
}

impl<'a> Index<'a> {
    pub(super) fn of(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut index = Self::default();
        for (number, text) in texts.enumerate() {
            index.language = Language::default().or_that_of(text);
            for paragraph in text.split("\n\n") {
                index.paragraphs.insert(index.spellings.words.len());
                spellings(paragraph).for_each(|word| index.spellings.push(word));
            }
            index.spellings.push(String::new());
            for part in parts(text) {
                let (sentence, place) = (Sentence::read(part, index.language), index.texts.len());
                for form in sentence.words.iter().flat_map(forms) {
                    let places = index.places.entry(form).or_default();
                    if places.last() != Some(&place) {
                        places.push(place);
                    }
                }
                index.sentences.push(sentence);
                index.texts.push(number);
            }
        }
        index
    }

    /// Whether the words of `quote` stand in one text, in this order, with no negation cut off.
    pub(super) fn has_quote(&self, quote: &str) -> bool {
        let run: Vec<_> = spellings(quote).collect();
        let run = run.strip_suffix(&[STOP.into()]).unwrap_or(&run);
        let words = &self.spellings.words;
        let denies = |word: Option<&String>| word.is_some_and(|it| reader::is_negation(it));
        run.is_empty()
            || self.spellings.find(run).any(|start| {
                let end = start + run.len();
                let is_last = words.get(end + 1).is_none_or(|it| it.is_empty() || it == STOP);
                let cuts_before =
                    denies(words[..start].last()) && !self.paragraphs.contains(&start);
                let cuts_after =
                    denies(words.get(end)) && is_last && !self.paragraphs.contains(&end);
                !cuts_before && !cuts_after
            })
    }

    /// Whether any text has `name`, and not just a synonym of it.
    pub(super) fn has_name(&self, name: &Word) -> bool {
        self.places.contains_key(&name.stem) || self.spellings.has(&name.text.to_lowercase())
    }

    /// The places of the sentences that share most with `claim`, the best first. A rare word counts
    /// for more. A figure counts for little, or a wrong one would lead to where it is right.
    pub(super) fn related(&self, claim: &Sentence) -> Vec<usize> {
        let keys: BTreeSet<_> =
            claim.words.iter().map(|word| (word.key(), word.kind == Kind::Figure)).collect();
        let mut scores = BTreeMap::<usize, f32>::new();
        for (key, is_figure) in keys {
            let Some(places) = self.places.get(key) else { continue };
            let rarity = (1.0 + self.sentences.len() as f32 / places.len() as f32).ln();
            for &place in places.iter().take(MAX_PLACES) {
                *scores.entry(place).or_default() += if is_figure { rarity / 4.0 } else { rarity };
            }
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_by(|one, other| other.1.total_cmp(&one.1));
        ranked.into_iter().take(RELATED).map(|(place, _)| place).collect()
    }

    /// Whether some form of `word` stands in or around one of the sentences at `related`.
    pub(super) fn has_near(&self, word: &Word, related: &[usize]) -> bool {
        forms(word).filter_map(|form| self.places.get(&form)).any(|places| {
            related.iter().any(|&place| {
                let near = &places[places.partition_point(|it| it + REACH < place)..];
                let mut near = near.iter().take_while(|it| **it <= place + REACH);
                near.any(|it| self.texts[*it] == self.texts[place])
            })
        })
    }
}

/// Stands among the spellings for whatever ends a sentence or a clause.
const STOP: &str = ".";

fn spellings(text: &str) -> impl Iterator<Item = String> {
    text.split_word_bounds().filter_map(|word| match word {
        "." | "!" | "?" | "," | ";" | ":" => Some(STOP.into()),
        _ => word
            .contains(|c: char| c.is_alphanumeric() || "$€£¥%".contains(c))
            .then(|| word.trim_matches('_').to_lowercase().replace('’', "'")),
    })
}

/// Its key, its stem, and the start of that, by which derived words and compounds meet.
fn forms(word: &Word) -> impl Iterator<Item = String> {
    let root = word.stem.get(..5).filter(|_| word.kind != Kind::Figure).map(|it| format!("{it}-"));
    let whole = [word.key().into(), word.stem.clone()];
    whole.into_iter().chain(root).filter(|it| !it.is_empty())
}

/// The sentences of `text`, where each list item, table row and line of output is one.
pub(super) fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut parts = Vec::new();
    for sentence in sentence::split(text) {
        let (mut start, mut end) = (0, 0);
        for line in sentence.split_inclusive('\n') {
            end += line.len();
            let next = sentence[end..].trim_start_matches([' ', '>']);
            let goes_on = next.starts_with(char::is_lowercase)
                || (line.len() >= WRAPPED && !next.starts_with(['-', '*', '|', '#']));
            if next.is_empty() || !goes_on {
                parts.push(sentence[std::mem::replace(&mut start, end)..end].trim());
            }
        }
    }
    parts.into_iter().flat_map(pieces)
}

/// `text`, cut at spaces into pieces of bounded length.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text.floor_char_boundary(LONGEST);
        let space = text[..most].rfind('\n').or(text[..most].rfind(' '));
        let end = space.filter(|_| most < text.len()).map_or(most, |it| it + 1);
        let piece;
        (piece, text) = text.split_at(end);
        Some(piece).filter(|it| !it.is_empty())
    })
}
