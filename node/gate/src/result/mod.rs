//! The checkpoint on a result: each claim of an answer is looked for in the evidence.

mod blocks;
mod citation;
mod claim;
mod copy;
mod doubt;
mod figure;
mod index;
mod lexicon;
mod pattern;
mod proof;
mod reader;
mod review;
mod sentence;
mod sequence;
mod spot;
mod support;
#[cfg(test)]
mod tests;
mod work;

use crate::{Assessment, Finding, Reason};
pub use citation::renumber_citations;
use claim::Claim;

/// What an answer may rest on.
#[derive(Clone, Debug, Default)]
pub struct Evidence<'a> {
    /// The passages that were found, cited as `[1]`, `[2]` in this order.
    pub passages: Vec<&'a str>,
    /// The output of the tools that ran, the oldest first.
    pub receipts: Vec<&'a str>,
    /// Whether the run ended before it was done.
    pub cut_short: bool,
}

impl<'a> Evidence<'a> {
    fn texts(&self) -> impl Iterator<Item = &'a str> {
        self.passages.iter().chain(&self.receipts).copied().filter(|text| !text.trim().is_empty())
    }
}

/// Judges an answer against its evidence, in time linear in the size of both.
pub fn check_result(answer: &str, evidence: &Evidence) -> Assessment {
    let answer = answer.trim();
    let mut findings = Vec::new();
    let is_copy = evidence.texts().any(|text| has_lines(text, answer));
    // A task, or an earlier run, may have that very line.
    let reports_tests =
        || !answer.contains('\n') && Claim::all_in(answer).contains(&Claim::TestsPass);
    if !answer.is_empty() && (!is_copy || !evidence.receipts.is_empty() && reports_tests()) {
        findings = review::findings(answer, evidence);
    }
    if evidence.cut_short {
        let why = "the run was cut short; check what is left to do";
        let last_line = answer.lines().next_back().unwrap_or_default();
        findings.push(finding(Reason::ImplementationGap, last_line, why));
    }
    findings.into_iter().collect()
}

/// Whether `lines` stands in `text` and cuts no line of it, which could drop a "not" or a digit.
fn has_lines(text: &str, lines: &str) -> bool {
    let blank = |c: char| c.is_whitespace() && c != '\n';
    text.split_once(lines).is_some_and(|(before, after)| {
        let before = before.trim_end_matches(blank).chars().next_back();
        let after = after.trim_start_matches(blank).chars().next();
        before.into_iter().chain(after).all(|edge| edge == '\n')
    })
}

fn finding(reason: Reason, text: &str, why: &str) -> Finding {
    Finding { reason, text: text.trim().to_owned(), why: why.to_owned() }
}
