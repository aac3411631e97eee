//! An answer, its citations, and what the gate makes of it.

use api::resolve::Passage;
use gate::{Assessment, Evidence, Reason};
use serde::{Deserialize, Serialize};

use crate::Journal;

/// Follows a sentence that the evidence does not support.
const MARK: &str = " [unverified]";

/// What a task has to say, and the passages that it cites as `[1]`, `[2]` and so on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    pub citations: Vec<Passage>,
}

impl Answer {
    /// With no model: what the steps printed, and the best passages, quoted and cited.
    pub(crate) fn quoting(
        outputs: &[&str],
        citations: Vec<Passage>,
        journal: &Journal,
    ) -> (Self, Assessment) {
        let outputs = outputs.iter().map(|text| text.trim_end().to_owned());
        let quotes = citations.iter().zip(1..).map(|(passage, number)| quote(passage, number));
        let parts: Vec<_> = outputs.chain(quotes).filter(|part| !part.is_empty()).collect();
        let (text, cut_short) = (parts.join("\n\n"), journal.receipts().any(|it| it.truncated));
        let assessment = judge(&text, citations.iter().collect(), journal, cut_short);
        (Self { text, citations }, assessment)
    }

    /// What a model wrote, with its citations numbered from 1 and its unsupported sentences marked.
    /// The first paragraphs of a text come out as they do in the whole.
    pub(crate) fn written(text: &str, cut_short: bool, journal: &Journal) -> (Self, Assessment) {
        let (shown, mut cited) = (Vec::from_iter(journal.passages()), Vec::new());
        let text = gate::renumber_citations(text.trim(), |number| {
            if !(1..=shown.len()).contains(&number) {
                return number;
            }
            if !cited.contains(&number) {
                cited.push(number);
            }
            cited.iter().take_while(|it| **it != number).count() + 1
        });
        let others = (1..=shown.len()).filter(|number| !cited.contains(number));
        let passages =
            cited.iter().copied().chain(others).map(|number| shown[number - 1]).collect();
        let assessment = judge(&text, passages, journal, cut_short);
        let citations = cited.into_iter().map(|number| shown[number - 1].clone()).collect();
        (Self { text, citations }.marked(&assessment), assessment)
    }

    /// Marks the sentences that have no support.
    #[must_use]
    pub fn marked(mut self, assessment: &Assessment) -> Self {
        let claims = [Reason::UnprovenClaim, Reason::PriceClaim, Reason::LegalClaim];
        for finding in assessment.findings().iter().filter(|it| claims.contains(&it.reason)) {
            let marked = [&finding.text, MARK].concat();
            if !self.text.contains(&marked) {
                self.text = self.text.replace(&finding.text, &marked);
            }
        }
        self
    }

    /// Ends it with the place of each citation.
    pub(crate) fn with_sources(mut self) -> Self {
        for (passage, number) in self.citations.iter().zip(1..) {
            let gap = if number == 1 { "\n\n" } else { "\n" };
            self.text += &format!("{gap}[{number}] {}", passage.place());
        }
        self
    }
}

fn judge(text: &str, passages: Vec<&Passage>, journal: &Journal, cut_short: bool) -> Assessment {
    let passages = passages.into_iter().map(|passage| passage.text.as_str()).collect();
    gate::check_result(text, &Evidence { passages, cut_short, ..journal.evidence() })
}

fn quote(passage: &Passage, number: usize) -> String {
    let lines = passage.text.lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n");
    format!("{}\n[{number}] {}", lines.collect::<String>(), passage.place())
}
