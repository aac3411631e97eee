//! A figure, a name or a meaning that has taken the place of another.
//!
//! Each margin says by how much the other word's surroundings must fit better than those of ours.

use super::{Comparison, Match};
use crate::result::{
    doubt::Doubt,
    pattern::pattern,
    sentence::{Kind, Word},
    spot::Spot,
};

const FIGURE_MARGIN: f32 = 0.5;
const NAME_MARGIN: f32 = 0.3;
/// Common words meet their opposites by chance.
const OPPOSITE_MARGIN: f32 = 0.9;
/// A name that the evidence has is in the wrong place only if that place is unmistakable.
const SAME_PLACE: f32 = 2.0;
/// Up to here, a number in words may be the writer's own count of what the evidence lists.
const COUNTABLE: u8 = 5;

pattern!(
    ROUGHLY = r"(?i)(?:~|\b(?:about|around|roughly|approximately|nearly|almost|environ|près de|etwa"
    r"|rund|ungefähr|knapp) )[$€£]?$"
);

impl<'a> Comparison<'a> {
    pub(super) fn figure(&self, ours: Spot<'a>) -> Option<Doubt> {
        let word = Some(ours.word()).filter(|it| it.kind == Kind::Figure)?;
        let is_same = |it: Spot| it.word().key() == word.key() || rounds(ours, it.word());
        let own = self.best(ours, is_same);
        let is_there = own.is_some() || self.index.has_near(word, &self.related);
        let is_count = word.text.starts_with(char::is_alphabetic)
            && word.key().parse().is_ok_and(|it: u8| it <= COUNTABLE);
        let bar = if is_there { own.map_or(0.0, |it| it.1) + FIGURE_MARGIN } else { 0.0 };
        let rival = self.rival(ours, bar, |it| {
            let is_alike = shape(it.word()) == shape(word);
            let is_in_place = is_alike
                && (ours.shares_neighbour(it, 1)
                    || (!is_count && (!is_there || ours.shares_neighbour(it, -1))));
            let is_price = currency(ours).is_some_and(|sign| Some(sign) == currency(it));
            it.word().kind == Kind::Figure && (is_in_place || is_price) && !is_same(it)
        });
        rival.or_else(|| (!is_there && !is_count).then(|| Doubt::missing(&[word], self.closest())))
    }

    pub(super) fn name(&self, ours: Spot<'a>) -> Option<Doubt> {
        let word = Some(ours.word()).filter(|it| it.may_be_name())?;
        let is_there = self.index.has_name(word);
        let own = self.best(ours, |it| it.word().stem == word.stem).map_or(0.0, |it| it.1);
        let bar = if is_there { SAME_PLACE.max(own + NAME_MARGIN) } else { NAME_MARGIN };
        let rival = self.rival(ours, bar, |it| {
            let shares_surname = !is_there && it.starts_name() && ours.shares_neighbour(it, 1);
            let is_other = it.word().may_be_name() && it.word().key() != word.key();
            is_other && (ours.has_place_of(it) || shares_surname)
        });
        let is_missing = word.kind == Kind::Name && !is_there;
        rival.or_else(|| is_missing.then(|| Doubt::missing(&[word], self.closest())))
    }

    /// An antonym, or another unit, quantifier or modal.
    pub(super) fn opposite(&self, ours: Spot<'a>) -> Option<Doubt> {
        let word = ours.word();
        let bar = self.same(ours).map_or(0.0, |it| it.1) + OPPOSITE_MARGIN;
        self.rival(ours, bar, |it| word.opposes(it.word()) && it.word().is_denied == word.is_denied)
    }

    /// Objects if a word that `fits` has a likeness above `bar`, unless the claim has that word
    /// too, in a place that suits it as well.
    fn rival(&self, ours: Spot, bar: f32, fits: impl Fn(Spot) -> bool) -> Option<Doubt> {
        let is_taken = |(theirs, likeness): Match| {
            let mut same = self.ours().filter(|it| it.word().key() == theirs.word().key());
            same.any(|it| it.likeness(theirs) >= likeness)
        };
        let rival = self.best(ours, fits).filter(|it| it.1 > bar && !is_taken(*it));
        rival.map(|(theirs, _)| Doubt::differs(ours.word(), theirs))
    }
}

/// "3.12" for 3.12.4, and "about 3" for 2.98.
fn rounds(ours: Spot, theirs: &Word) -> bool {
    let (rough, exact) = (ours.word().key(), theirs.key());
    let Some(rest) = exact.strip_prefix(rough).filter(|_| exact.matches('.').count() > 1) else {
        let digits = |key: &str| key.trim_matches(['0', '.']).len();
        let numbers = rough.parse::<f64>().ok().zip(exact.parse::<f64>().ok());
        return numbers.is_some_and(|(rough, exact)| (rough - exact).abs() <= exact / 20.0)
            && digits(rough) < digits(exact)
            && ROUGHLY.is_match(&ours.sentence.text[..ours.offset()]);
    };
    rest.starts_with('.')
}

fn shape(figure: &Word) -> (bool, bool) {
    (figure.is_month(), figure.key().contains('.'))
}

fn currency(figure: Spot<'_>) -> Option<&str> {
    let mut neighbours = [-1, 1].into_iter().filter_map(|it| figure.beside(it));
    neighbours.find(|it| ["$", "€", "£", "¥"].contains(it))
}
