//! Text that repeats the evidence, perhaps with a figure or a negation changed.

use super::{
    doubt::Doubt,
    sentence::{Kind, Sentence, Word},
    sequence::Sequence,
    spot::Spot,
};

/// Fewer words than this may repeat the evidence by chance.
const SHORTEST: usize = 3;
const FARTHEST_MOVE: usize = 2;

/// The evidence with its figures masked and its negations left out.
#[derive(Default)]
pub(super) struct Outline<'a> {
    masked: Sequence,
    slots: Vec<Slot<'a>>,
}

/// A word, with the negations just before it and one that ends its clause just after it.
struct Slot<'a> {
    spot: Spot<'a>,
    negations: Vec<Spot<'a>>,
}

/// What a copy has changed, and in which of its sentences.
pub(super) struct Change<'a> {
    pub(super) sentence: &'a str,
    pub(super) doubt: Doubt,
}

impl<'a> Outline<'a> {
    pub(super) fn of(sentences: &'a [Sentence<'a>]) -> Self {
        let mut outline = Self { slots: slots(sentences), ..Self::default() };
        outline.slots.iter().for_each(|slot| outline.masked.push(mask(slot.spot.word())));
        outline
    }

    /// None unless `sentences` copy the evidence.
    pub(super) fn compare<'b>(
        &self,
        sentences: &'b [Sentence<'b>],
    ) -> Option<Result<(), Change<'b>>> {
        let ours = slots(sentences);
        let run = Vec::from_iter(ours.iter().map(|slot| mask(slot.spot.word())));
        let mut least = None;
        for start in self.masked.find(&run).filter(|_| run.len() >= SHORTEST) {
            let pairs = || ours.iter().zip(&self.slots[start..]);
            let figures =
                pairs().filter(|(our, their)| our.spot.word().key() != their.spot.word().key());
            let changes = figures.clone().count();
            let change = figures
                .map(|(our, their)| (our, Doubt::differs(our.spot.word(), their.spot)))
                .next()
                .or_else(|| negation(pairs()));
            let Some((our, doubt)) = change else { return Some(Ok(())) };
            if least.as_ref().is_none_or(|(fewest, _)| changes < *fewest) {
                least = Some((changes, Change { sentence: our.spot.sentence.text, doubt }));
            }
        }
        least.map(|(_, change)| Err(change))
    }
}

/// A negation may move, as from "has no" to "doesn't have", but not come or go.
fn negation<'s, 'b: 's, 'a: 's>(
    pairs: impl Iterator<Item = (&'s Slot<'b>, &'s Slot<'a>)>,
) -> Option<(&'s Slot<'b>, Doubt)> {
    let surplus = |our: &Slot, their: &Slot| our.negations.len().cmp(&their.negations.len());
    // The first word may have a negation from a sentence before the copy: "It is not."
    let is_outside = |at, their: &Slot| {
        at == 0 && their.negations.iter().any(|it| !std::ptr::eq(it.sentence, their.spot.sentence))
    };
    let mut uneven = pairs
        .enumerate()
        .filter(|(at, (our, their))| surplus(our, their).is_ne() && !is_outside(*at, their));
    loop {
        let (from, (our, their)) = uneven.next()?;
        let has_moved = uneven.next().is_some_and(|(to, (next, other))| {
            to - from <= FARTHEST_MOVE
                && next.spot.word().clause == our.spot.word().clause
                && surplus(next, other) != surplus(our, their)
        });
        if !has_moved {
            let doubt = match surplus(our, their).is_gt() {
                true => Doubt::added_negation(our.negations[0].word(), their.spot),
                false => Doubt::dropped_negation(their.negations[0]),
            };
            return Some((our, doubt));
        }
    }
}

fn slots<'a>(sentences: &'a [Sentence<'a>]) -> Vec<Slot<'a>> {
    let (mut slots, mut waiting) = (Vec::<Slot>::new(), Vec::new());
    for spot in sentences.iter().flat_map(Spot::all_in) {
        let (word, next) = (spot.word(), spot.sentence.words.get(spot.at + 1));
        let trails = spot.at > 0 && next.is_none_or(|it| it.clause != word.clause);
        match slots.last_mut() {
            _ if word.kind != Kind::Negation => {
                slots.push(Slot { spot, negations: std::mem::take(&mut waiting) });
            }
            Some(last) if trails => last.negations.push(spot),
            _ => waiting.push(spot),
        }
    }
    slots
}

fn mask(word: &Word) -> String {
    match word.kind {
        Kind::Figure if word.is_month() => "#month".into(),
        Kind::Figure => "#".into(),
        _ => word.stem.clone(),
    }
}
