//! The words that tell most about a collection.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, StopWordFilter, TextAnalyzer};

use super::{Edits, page::Page, words};

/// What one use of a word counts for, in tenths, by where it stands.
const IN_HEADING: u32 = 30;
const IN_PROSE: u32 = 10;
const IN_CODE: u32 = 3;
/// This many of the best words are listed even if a topic has them too.
const LEADING: usize = 24;
/// Past this many, a word is listed only if some page dwells on it. Any long text mentions most
/// everyday words, and listing those would draw questions on every subject.
const FEW: usize = 200;
const DWELLING: f32 = 3.0;

/// What English prose is full of on any subject, beyond the stemmer library's short list.
const COMMONPLACE: &str = "
    about above after again all already also although always am another any anything aren because
    been before being below between both can cannot could did didn do does doesn doing don each
    either else even ever every example few first following from get gets had has have having he her
    here him his how however instead isn its itself just let like ll look make makes many may me
    might more most much must my need needs never new next now often once one only other our out
    over own re really same see shall she should shown shows since so some something still than them
    therefore thing things those though through too two under until up us use used uses using ve very
    via want way we well were what when where whether which while who whose why within without won
    would yet you your";

/// The words that one page uses equally. Most share a few counts, so this keeps a page small.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Tally {
    uses: u32,
    tenths: u32,
    /// With spaces between them.
    words: String,
}

impl Tally {
    pub(super) fn all(headings: &[(u8, String)], prose: &str, code: &str) -> Vec<Self> {
        let mut counts = HashMap::<&str, (u32, u32)>::default();
        let headings = headings.iter().map(|(_, heading)| (heading.as_str(), IN_HEADING));
        for (text, weight) in headings.chain([(prose, IN_PROSE), (code, IN_CODE)]) {
            for word in words::of(text) {
                let (uses, tenths) = counts.entry(word).or_default();
                (*uses, *tenths) = (*uses + 1, *tenths + weight);
            }
        }
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        counts.into_iter().for_each(|(word, count)| alike.entry(count).or_default().push(word));
        let tally =
            |((uses, tenths), words): (_, Vec<_>)| Self { uses, tenths, words: words.join(" ") };
        alike.into_iter().map(tally).collect()
    }
}

/// The words of `pages`, best first, each in its most usual spelling.
pub(super) fn ranked<'a>(pages: &[&'a Page], topics: &[String]) -> Vec<&'a str> {
    let mut vocabulary = Vocabulary::default();
    pages.iter().for_each(|page| vocabulary.read(page));
    let mut stem = stemmer();
    let in_topics: HashSet<_> = topics.iter().flat_map(|it| words::of(it)).map(&mut stem).collect();

    let words = vocabulary.ranked().into_iter().enumerate();
    let telling = words.filter(|(rank, word)| *rank < LEADING || !in_topics.contains(&stem(word)));
    telling.map(|(_, word)| word).collect()
}

/// `keywords` without those that no page has any more, and with the best that `edits` brought.
pub(super) fn amended<'a>(
    keywords: &'a [String],
    Edits { before, after }: &Edits<'a>,
    pages: &[&Page],
    topics: &[String],
) -> Vec<&'a str> {
    let words_of =
        |pages: &[&'a Page]| HashSet::<_>::from_iter(pages.iter().flat_map(|it| it.words()));
    let (had, has) = (words_of(before), words_of(after));
    let mut kept: Vec<_> = keywords.iter().map(String::as_str).collect();
    let mut lost: HashSet<_> =
        kept.iter().copied().filter(|it| had.contains(it) && !has.contains(it)).collect();
    if !lost.is_empty() {
        pages.iter().flat_map(|page| page.words()).for_each(|word| _ = lost.remove(word));
        kept.retain(|word| !lost.contains(word));
    }
    let new =
        ranked(after, topics).into_iter().filter(|it| !had.contains(it) && !kept.contains(it));
    let new: Vec<_> = new.take(LEADING * after.len()).collect();
    // Not at the end, where the budget would cut them off.
    let at = kept.len().min(FEW);
    kept.splice(at..at, new);
    kept
}

impl Page {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.tallies.iter().flat_map(|tally| tally.words.split(' '))
    }
}

#[derive(Default)]
struct Vocabulary<'a> {
    spellings: HashMap<&'a str, Spelling>,
    pages: usize,
}

#[derive(Default)]
struct Spelling {
    uses: usize,
    /// The weight of its uses on each page that has it, in page order.
    weights: Vec<(usize, f32)>,
}

impl<'a> Vocabulary<'a> {
    fn read(&mut self, page: &'a Page) {
        for Tally { uses, tenths, words } in &page.tallies {
            for word in words.split(' ') {
                let spelling = self.spellings.entry(word).or_default();
                spelling.uses += *uses as usize;
                spelling.weights.push((self.pages, *tenths as f32 / 10.0));
            }
        }
        self.pages += 1;
    }

    fn ranked(self) -> Vec<&'a str> {
        let mut spellings: Vec<_> = self.spellings.into_iter().collect();
        // A capital often means no more than that a sentence began.
        spellings.sort_by_cached_key(|(word, spelling)| {
            let favour = if word.starts_with(char::is_lowercase) { 8 } else { 1 };
            (Reverse(spelling.uses * favour), *word)
        });
        drop_commonplace(&mut spellings);

        let mut stem = stemmer();
        let mut families = HashMap::<String, (&str, Vec<(usize, f32)>)>::default();
        for (word, spelling) in spellings {
            families.entry(stem(word)).or_insert((word, Vec::new())).1.extend(spelling.weights);
        }
        let scored =
            families.into_values().map(|(word, weights)| (Use::of(weights, self.pages), word));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.0.score.total_cmp(&a.0.score).then(a.1.cmp(b.1)));
        let kept = scored.into_iter().enumerate().filter(|(rank, it)| *rank < FEW || it.0.dwelt_on);
        kept.map(|(_, (_, word))| word).collect()
    }
}

/// How the pages use a word.
struct Use {
    /// High if some pages dwell on it, and low if all mention it in passing.
    score: f32,
    dwelt_on: bool,
}

impl Use {
    fn of(mut weights: Vec<(usize, f32)>, pages: usize) -> Self {
        weights.sort_by_key(|(page, _)| *page);
        let by_page = weights.chunk_by(|a, b| a.0 == b.0);
        let by_page: Vec<f32> = by_page.map(|uses| uses.iter().map(|it| it.1).sum()).collect();
        let rarity = (pages as f32 / by_page.len() as f32).ln_1p();
        let dwelling: f32 = by_page.iter().map(|weight| weight.ln_1p().powi(3)).sum();
        Self { score: rarity * dwelling, dwelt_on: by_page.iter().any(|it| *it >= DWELLING) }
    }
}

fn drop_commonplace(spellings: &mut Vec<(&str, Spelling)>) {
    let listed = StopWordFilter::remove(COMMONPLACE.split_whitespace().map(String::from));
    let mut english = stop_words([StopWordFilter::new(Language::English), Some(listed)]);
    let mut other = stop_words([Language::French, Language::German].map(StopWordFilter::new));
    let uses = |all: &[(&str, Spelling)]| all.iter().map(|(_, it)| it.uses).sum::<usize>();

    let english: Vec<_> = spellings.extract_if(.., |(word, _)| english(word)).collect();
    let other_uses: usize = spellings.iter().filter(|it| other(it.0)).map(|it| it.1.uses).sum();
    // In English, "bin", "man" and "war" mean something.
    if other_uses * 2 > uses(&english) {
        spellings.retain(|(word, _)| !other(word));
    }
}

fn stop_words(lists: [Option<StopWordFilter>; 2]) -> impl FnMut(&str) -> bool {
    let all = TextAnalyzer::builder(RawTokenizer::default()).dynamic();
    let mut filter =
        lists.into_iter().flatten().fold(all, |all, it| all.filter_dynamic(it)).build();
    move |word| !filter.token_stream(&word.to_lowercase()).advance()
}

fn stemmer() -> impl FnMut(&str) -> String {
    let mut stemmer =
        TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::default()).build();
    move |word| {
        let word = word.to_lowercase();
        stemmer.token_stream(&word).next().map_or(&word, |token| &token.text).clone()
    }
}
