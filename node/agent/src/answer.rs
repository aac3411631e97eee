//! Answers with no model: what the steps printed, and the best passages, quoted and cited.

use api::resolve::Passage;
use gate::{Assessment, Evidence};
use serde::{Deserialize, Serialize};

use crate::Receipt;

/// What a task has to say, and the passages that it cites as `[1]`, `[2]` and so on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    pub citations: Vec<Passage>,
}

impl Answer {
    pub(crate) fn new(outputs: &[&Receipt], citations: Vec<Passage>) -> Self {
        let outputs = outputs.iter().map(|receipt| receipt.stdout.trim_end().to_owned());
        let quotes = citations.iter().zip(1..).map(|(passage, number)| quote(passage, number));
        let parts: Vec<_> = outputs.chain(quotes).filter(|part| !part.is_empty()).collect();
        Self { text: parts.join("\n\n"), citations }
    }

    pub(crate) fn judge(&self, receipts: &[&Receipt]) -> Assessment {
        let evidence = Evidence {
            passages: self.citations.iter().map(|passage| passage.text.as_str()).collect(),
            receipts: receipts.iter().map(|receipt| receipt.stdout.as_str()).collect(),
            cut_short: receipts.iter().any(|receipt| receipt.truncated),
        };
        gate::check_result(&self.text, &evidence)
    }
}

fn quote(passage: &Passage, number: usize) -> String {
    let lines = passage.text.lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n");
    format!("{}\n[{number}] {}", lines.collect::<String>(), passage.place())
}
