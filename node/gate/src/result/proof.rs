//! What it takes to bear out each kind of claim.

use super::{
    Evidence,
    blocks::CODE,
    claim::{self, Claim},
    copy::Outline,
    doubt::Doubt,
    index::{self, Index},
    lexicon::Language,
    sentence::{Kind, Sentence},
    support::Comparison,
    work::Work,
};

/// The evidence, read in each of the ways that a claim may need.
pub(super) struct Proof<'a> {
    pub(super) index: &'a Index<'a>,
    pub(super) work: Work,
    outline: Outline<'a>,
    has_receipt: bool,
    /// Whether someone speaks of themselves in it, as in a letter or a transcript.
    is_personal: bool,
    /// That of the answer.
    language: Language,
}

impl<'a> Proof<'a> {
    pub(super) fn of(evidence: &Evidence, index: &'a Index<'a>, answer: &str) -> Self {
        Self {
            index,
            work: Work::shown_by(&evidence.receipts),
            outline: Outline::of(&index.sentences),
            has_receipt: !evidence.receipts.is_empty(),
            is_personal: evidence.texts().any(claim::is_personal),
            language: index.language.or_that_of(answer),
        }
    }

    /// The objection to one claim of `statement`.
    pub(super) fn doubt(&self, claim: Claim, statement: &str) -> Option<Doubt> {
        let work = &self.work;
        match claim {
            // Code does not explain itself in words, so what is said of it can't be looked up.
            Claim::Fact if work.has_change && self.names_code(statement) => self.figures(statement),
            Claim::Price | Claim::Legal | Claim::Fact => self.fact(statement),
            Claim::TestsPass if work.has_test_run() => work.doubt_tests(self.test_count(statement)),
            Claim::TestsPass => work.doubt_tests(None).filter(|_| !self.index.has_quote(statement)),
            Claim::Builds { is_clean } => work
                .doubt_build(is_clean)
                .filter(|_| self.has_receipt || self.fact(statement).is_some()),
            Claim::TestsFail => self.report(statement, work.has_failed_test),
            Claim::Committed => self.report(statement, work.has_commit),
            Claim::Pushed => self.report(statement, work.has_push),
            Claim::Shipped => self.report(statement, work.has_shipped),
            Claim::Looked => self.report(statement, self.has_receipt),
            Claim::Changed => {
                let mut files = claim::files(statement).peekable();
                let is_shown = files.peek().is_none() || files.any(|it| work.changed.contains(it));
                self.report(statement, work.has_change && is_shown)
            }
        }
    }

    /// In which sentence, and how, `text` differs from evidence that it otherwise repeats.
    pub(super) fn change(&self, text: &str) -> Option<(String, Doubt)> {
        let sentences =
            Vec::from_iter(index::parts(text).map(|it| Sentence::read(it, self.language)));
        let change = self.outline.compare(&sentences)?.err()?;
        Some((change.sentence.into(), change.doubt))
    }

    /// A report of work is in the writer's own words. Its files and figures are not.
    fn report(&self, statement: &str, is_shown: bool) -> Option<Doubt> {
        match claim::files(statement).find(|it| !self.index.has_quote(it)) {
            Some(file) => Some(Doubt(format!("no receipt names the file “{file}”"))),
            None if is_shown => self.figures(statement),
            // A passage may tell of a change too, as a changelog does.
            None if !claim::is_personal(statement) && self.fact(statement).is_none() => None,
            None => self
                .change(statement)
                .map(|it| it.1)
                .or(Some(Doubt("no receipt shows that this was done".into()))),
        }
    }

    fn fact(&self, statement: &str) -> Option<Doubt> {
        if let Some(copy) = self.outline.compare(&[Sentence::read(statement, self.language)]) {
            return copy.err().map(|it| it.doubt);
        }
        let substance = claim::substance(statement);
        self.compare(&substance, |it| it.doubt()).or_else(|| {
            let is_made_up =
                claim::is_personal(&substance) && !self.is_personal && !self.has_receipt;
            is_made_up.then(|| Doubt("the evidence says nothing of the writer".into()))
        })
    }

    fn figures(&self, statement: &str) -> Option<Doubt> {
        let change = self.change(statement).map(|it| it.1);
        change.or_else(|| self.compare(&claim::substance(statement), |it| it.doubt_figures()))
    }

    fn compare(&self, text: &str, doubt: fn(&Comparison) -> Option<Doubt>) -> Option<Doubt> {
        let mut pieces = index::pieces(text).map(|it| Sentence::read(it, self.language));
        pieces.find_map(|it| doubt(&Comparison::of(&it, self.index)))
    }

    fn names_code(&self, statement: &str) -> bool {
        CODE.find_iter(statement).any(|it| self.index.has_quote(it.as_str()))
    }

    /// The 14 of "all 14 unit tests pass", but not the 2 of "the 2 new tests pass".
    fn test_count(&self, statement: &str) -> Option<u64> {
        let words = Sentence::read(statement, self.language).words;
        let tests = words.iter().rfind(|it| ["test", "spec"].contains(&&*it.stem));
        let clauses = words.iter().filter(|it| tests.is_none_or(|tests| it.clause >= tests.clause));
        let (count, _) = clauses.clone().zip(clauses.skip(1)).find(|(count, next)| {
            count.kind == Kind::Figure && ["test", "unit", "pass", "spec"].contains(&&*next.stem)
        })?;
        count.key().parse().ok()
    }
}
