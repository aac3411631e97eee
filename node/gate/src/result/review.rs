//! Goes through an answer and notes what the evidence does not bear out.

use super::{
    Evidence,
    blocks::{self, Block},
    citation,
    claim::{self, Claim},
    doubt::Doubt,
    finding,
    index::Index,
    proof::Proof,
    sentence,
};
use crate::{Finding, Reason};

pub(super) fn findings(answer: &str, evidence: &Evidence) -> Vec<Finding> {
    let index = Index::of(evidence.texts());
    let mut review =
        Review { evidence, proof: Proof::of(evidence, &index, answer), findings: Vec::new() };
    let blocks = blocks::split(answer);
    let has_text =
        !answer.starts_with(['`', '~']) || blocks.iter().any(|it| !matches!(it, Block::Code(_)));
    blocks.into_iter().for_each(|block| review.block(block));
    if has_text && answer.contains('\n') && review.findings.is_empty() {
        review.whole(answer);
    }
    review.findings
}

struct Review<'a> {
    evidence: &'a Evidence<'a>,
    proof: Proof<'a>,
    findings: Vec<Finding>,
}

impl Review<'_> {
    fn block(&mut self, block: Block) {
        match block {
            Block::Quote(quote) => self.quote(quote),
            Block::Prose(prose) => sentence::split(prose).for_each(|it| self.sentence(it)),
            Block::Code(line) => self.placeholder(line),
            Block::Source(line) => self.citations(line),
        }
    }

    fn quote(&mut self, quote: &str) {
        if self.proof.index.has_quote(quote) {
            return;
        }
        let absent = "no passage or receipt has this quote";
        let change = self.proof.change(quote).map(|(_, Doubt(why))| why);
        self.flag(Reason::MissingEvidence, quote, absent);
        self.flag(Reason::UnprovenClaim, quote, change.as_deref().unwrap_or(absent));
        sentence::split(quote)
            .for_each(|it| self.sentence(it.trim_start_matches(['>', ' ', '\n'])));
    }

    /// A passage that is given as the answer must be unchanged even in its headings and code.
    fn whole(&mut self, answer: &str) {
        if let Some((sentence, doubt)) = self.proof.change(answer)
            && !self.proof.index.has_quote(answer)
        {
            self.flag(Reason::UnprovenClaim, &sentence, &doubt.0);
        }
    }

    fn sentence(&mut self, sentence: &str) {
        let statement = citation::removed_from(sentence);
        let claims = Claim::all_in(&statement);
        // An earlier receipt may say that the tests pass in these very words.
        let is_outrun = claims.contains(&Claim::TestsPass) && self.proof.work.has_test_run();
        if self.proof.index.has_quote(sentence) && !is_outrun {
            return;
        }
        self.citations(sentence);
        self.placeholder(sentence);
        if claims.is_empty()
            && !statement.ends_with('?')
            && let Some((_, doubt)) = self.proof.change(&statement)
        {
            self.flag(Reason::UnprovenClaim, sentence, &doubt.0);
        }
        for claim in claims {
            if let Some(doubt) = self.proof.doubt(claim, &statement) {
                self.unsupported(claim, sentence, &doubt.0);
            }
        }
    }

    fn unsupported(&mut self, claim: Claim, sentence: &str, why: &str) {
        match claim {
            Claim::Price => self.flag(Reason::PriceClaim, sentence, why),
            Claim::Legal => self.flag(Reason::LegalClaim, sentence, why),
            Claim::Fact => self.flag(Reason::UnprovenClaim, sentence, why),
            _ => {
                self.flag(Reason::MissingEvidence, sentence, why);
                self.flag(Reason::UnprovenClaim, sentence, why);
            }
        }
        let reported = |it: &Finding| it.reason == Reason::NoVerification;
        if self.proof.index.sentences.is_empty() && !self.findings.iter().any(reported) {
            self.flag(Reason::NoVerification, sentence, "the answer has no passage and no receipt");
        }
    }

    fn citations(&mut self, text: &str) {
        let passages = 1..=self.evidence.passages.len();
        for number in
            citation::all_in(text).flat_map(str::parse).filter(|it| !passages.contains(it))
        {
            self.flag(Reason::MissingEvidence, &format!("[{number}]"), "there is no such passage");
        }
    }

    fn placeholder(&mut self, text: &str) {
        if claim::has_placeholder(text) && !self.proof.index.has_quote(text) {
            self.flag(Reason::ImplementationGap, text, "a placeholder stands in for the work");
        }
    }

    fn flag(&mut self, reason: Reason, text: &str, why: &str) {
        self.findings.push(finding(reason, text, why));
    }
}
