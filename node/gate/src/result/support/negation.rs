//! A negation or a restriction that only one side has.

use super::Comparison;
use crate::result::{doubt::Doubt, sentence::Kind, spot::Spot};

/// How far from a word "prevents" or "missing" may stand and still deny it.
const REACH: usize = 3;
/// The likeness from which a word that the evidence denies is taken to be the one in the claim.
const SAME_MATTER: f32 = 0.6;
const MARGIN: f32 = 0.5;
const RESTRICTIONS: [&str; 8] =
    ["only", "solely", "except", "seulement", "uniquement", "sauf", "nur", "außer"];

impl<'a> Comparison<'a> {
    pub(super) fn added_negation(&self, ours: Spot<'a>) -> Option<Doubt> {
        let negation = Some(ours.word()).filter(|it| it.kind == Kind::Negation)?;
        let scope =
            self.ours().filter(|it| it.word().is_denied && it.word().clause == negation.clause);
        let mut known = scope.clone().filter_map(|it| Some((it, self.same(it)?)));
        let Some((our, (their, likeness))) = known.next() else {
            let closest = scope.clone().next().and(self.closest())?;
            let agrees = Spot::all_in(closest.sentence).any(is_negative) || self.reverses(scope);
            return (!agrees).then(|| Doubt::added_negation(negation, closest));
        };
        let is_denied_too = |(our, (_, likeness)): (Spot, (Spot, f32))| {
            let denied =
                self.best(our, |it| it.word().key() == our.word().key() && it.word().is_denied);
            denied.is_some_and(|it| it.1 + MARGIN >= likeness)
        };
        let mut near = Spot::all_in(their.sentence).filter(|it| it.at.abs_diff(their.at) <= REACH);
        let agrees = is_denied_too((our, (their, likeness)))
            || known.take(REACH).any(is_denied_too)
            || near.any(|it| denies_alone(it, self.ours()))
            || self.reverses(scope);
        (!agrees).then(|| Doubt::added_negation(negation, their))
    }

    /// Whether the evidence affirms the opposite of the first words that the claim denies.
    fn reverses(&self, scope: impl Iterator<Item = Spot<'a>>) -> bool {
        scope.take(2).any(|our| {
            let opposite =
                self.best(our, |it| our.word().opposes(it.word()) && !it.word().is_denied);
            opposite.is_some_and(|it| self.same(our).is_none_or(|same| it.1 > same.1))
        })
    }

    pub(super) fn dropped_negation(&self, ours: Spot<'a>) -> Option<Doubt> {
        let word = ours.word();
        let same =
            |it: Spot, is_denied| it.word().key() == word.key() && it.word().is_denied == is_denied;
        let (denied, likeness) =
            self.best(ours, |it| same(it, true) && !it.sentence.text.ends_with('?'))?;
        let negation = Spot::all_in(denied.sentence)
            .find(|it| it.word().kind == Kind::Negation && it.at.abs_diff(denied.at) == 1)?;
        let bar = self.best(ours, |it| same(it, false)).map_or(SAME_MATTER, |it| it.1 + MARGIN);
        let denies_too = |our: Spot| {
            let mut theirs = Spot::all_in(denied.sentence).filter(|it| it.word().is_denied);
            denies_alone(our, theirs.clone()) || theirs.any(|it| our.word().opposes(it.word()))
        };
        let mut clause = self.ours().filter(|it| it.word().clause == word.clause);
        let is_there =
            |our: &Spot| denied.sentence.words.iter().any(|it| it.key() == our.word().key());
        let restates = 2 * clause.clone().filter(is_there).count() > clause.clone().count();
        (likeness > bar && restates && !clause.any(denies_too))
            .then(|| Doubt::dropped_negation(negation))
    }

    /// An "only" or "except" that nothing in the evidence implies. Before a figure it just stresses.
    pub(super) fn restriction(&self, ours: Spot<'a>) -> Option<Doubt> {
        let restricts = |it: Spot| RESTRICTIONS.contains(&&*it.word().text.to_lowercase());
        let next = self.claim.words.get(ours.at + 1);
        if !restricts(ours) || next.is_some_and(|it| it.kind == Kind::Figure) {
            return None;
        }
        let closest = self.closest()?;
        let is_implied = self.best(ours, restricts).is_some_and(|it| it.1 > 0.0)
            || closest.sentence.words.iter().any(|it| it.kind == Kind::Negation);
        (!is_implied).then(|| Doubt::missing(&[ours.word()], Some(closest)))
    }
}

/// Whether `spot` says no, and is not just a word such as "free" that the `others` have too.
fn denies_alone<'a>(spot: Spot, mut others: impl Iterator<Item = Spot<'a>>) -> bool {
    spot.word().kind == Kind::Negation
        || (is_negative(spot) && !others.any(|it| it.word().key() == spot.word().key()))
}

fn is_negative(spot: Spot) -> bool {
    let word = spot.word();
    word.kind == Kind::Negation || word.key() == "0" || spot.sentence.language.denies(&word.stem)
}
