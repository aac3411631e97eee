//! Puts the end of a run on record.

use agent::{Answer, Ending};
use api::{
    resolve::Passage,
    tasks::{GateStatus, Outcome, Verdict},
};
use gate::Assessment;
use store::records::Change;

use super::record::Record;
use crate::{Node, Result, audit::Note, bundles::Listed, library, memory};

impl Node {
    pub(super) fn conclude(
        &self,
        change: &Change,
        record: &mut Record,
        ending: Ending,
    ) -> Result<()> {
        match ending {
            Ending::Answered(answer, assessment) => {
                self.deliver(change, record, answer, &assessment)
            }
            Ending::Held(held) => self.hold(change, record, held),
            Ending::Uncovered => {
                record.end(Outcome::Uncovered);
                Ok(())
            }
            Ending::NeedsFolder => {
                record.task.error =
                    Some("this workflow works on a folder; name it with --dir".into());
                record.end(Outcome::NeedsFolder);
                Ok(())
            }
            Ending::Spent(what) => {
                record.end(Outcome::OutOfBudget);
                let why = format!(
                    "the task has used up its {what}; `tasks:` in the config sets the budget, and a manifest may lower it"
                );
                self.note_end(change, record, "task.stopped", &why)
            }
            Ending::Looping(what) => {
                record.end(Outcome::Looping);
                let why = format!("the model is stuck in a loop: {what}");
                self.note_end(change, record, "task.stopped", &why)
            }
        }
    }

    fn deliver(
        &self,
        change: &Change,
        record: &mut Record,
        mut answer: Answer,
        assessment: &Assessment,
    ) -> Result<()> {
        let release = record.pinned.clone();
        let places = answer.citations.iter().map(Passage::place);
        let artefacts = release.iter().map(ToString::to_string).chain(places).collect();
        let author = match &release {
            Some(release) => release.bundle.id.to_string(),
            None => format!("the agent {}", record.agent().unwrap_or_default()),
        };
        let note =
            record.note(record.actor.name(), "gate.result", format!("an answer from {author}"));
        self.ledger.audit(change, Note { assessment: Some(assessment), artefacts, ..note })?;
        // A verdict that a person has ruled on says more than a clean one after it.
        let was_released = record.task.gate.findings == assessment.findings();
        if record.holds == 0 || assessment.has_gaps() && !was_released {
            record.task.gate = Verdict::new(GateStatus::Open, assessment);
        }
        if let Some(release) = release {
            if record.task.usage.steps > 0 && !assessment.has_gaps() {
                let worked = memory::Worked {
                    intent: record.task.intent(),
                    journal: &record.journal(change)?,
                    citations: &answer.citations,
                };
                memory::learn(change, &record.actor, &release.bundle, worked)?;
            }
            // The label is ours and no claim of the answer's, so it comes after the gate.
            if let Some(past) = Listed::find(change, &release)?.and_then(|it| it.status?.past()) {
                let label =
                    format!("[{past}] Its publisher has marked this knowledge as {past}.\n\n");
                answer.text.insert_str(0, &label);
            }
            library::count_run(change, &release.bundle)?;
        }
        (record.task.answer, record.task.citations) = (Some(answer.text), answer.citations);
        record.end(Outcome::Answered);
        Ok(())
    }
}
