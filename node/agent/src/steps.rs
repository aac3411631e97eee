//! Running the steps of a workflow, and what the answer is made of.

use std::collections::BTreeMap;

use futures::{StreamExt, stream::FuturesUnordered};
use gate::Assessment;

use crate::{
    Answer, Receipt, RunError, Workflow,
    model::Assignment,
    run::Running,
    stop::Stop,
    workflow::{Step, Work},
};

/// The most steps of one task that run side by side.
const SIDE_BY_SIDE: usize = 8;

/// What a step gave.
#[derive(Clone, Default)]
struct Output {
    text: String,
    cut_short: bool,
}

impl Running<'_> {
    /// With no prompt step, the last step's output. Otherwise what the last prompts gave, or with
    /// no model the outputs that they would have been given, and the passages.
    pub(crate) async fn answer(&self) -> Result<Option<(Answer, Assessment)>, Stop> {
        let planned = self.plan().await?;
        let workflow = planned.as_ref().unwrap_or(self.run.workflow);
        let outputs = self.run_steps(workflow).await?;
        let texts =
            |steps: Vec<&Step>| Vec::from_iter(steps.iter().map(|it| &*outputs[&it.id].text));

        let last = workflow.last_prompts();
        if last.is_empty() {
            let output = texts(Vec::from_iter(workflow.steps.last()));
            return Ok(Some(Answer::quoting(&output, Vec::new(), &self.log.journal())));
        }
        if self.run.brief.is_some() {
            let cut_short = last.iter().any(|step| outputs[&step.id].cut_short);
            let (answer, assessment) =
                Answer::written(&texts(last).join("\n\n"), cut_short, &self.log.journal());
            return Ok(Some((answer.with_sources(), assessment)));
        }
        let mut passages = self.run.host.answering(self.run.intent).await?;
        for passage in &mut passages {
            passage.text = self.log.redact(&passage.text);
        }
        let journal = self.log.journal();
        let nothing = passages.is_empty() && journal.receipts().next().is_none();
        Ok((!nothing).then(|| Answer::quoting(&texts(workflow.for_prompts()), passages, &journal)))
    }

    /// Runs each step as soon as its needs are met.
    async fn run_steps(&self, workflow: &Workflow) -> Result<BTreeMap<String, Output>, Stop> {
        let mut waiting: Vec<&Step> = workflow.steps.iter().collect();
        let (mut done, mut stop) = (BTreeMap::<String, Output>::new(), None);
        let mut running = FuturesUnordered::new();
        loop {
            while stop.is_none()
                && running.len() < SIDE_BY_SIDE
                && let Some(at) =
                    waiting.iter().position(|it| it.needs.iter().all(|id| done.contains_key(id)))
            {
                let step = waiting.remove(at);
                let given = step.needs.iter().map(|id| (id.as_str(), done[id].text.clone()));
                running.push(self.run_step(workflow, step, given.collect()));
            }
            let Some(ended) = running.next().await else { return stop.map_or(Ok(done), Err) };
            done.extend(self.settle(&mut stop, ended));
        }
    }

    async fn run_step(
        &self,
        workflow: &Workflow,
        Step { id, work, .. }: &Step,
        given: Vec<(&str, String)>,
    ) -> Result<(String, Output), Stop> {
        if let Some(workspace) = &self.run.workspace {
            workspace.hand_over(&given).map_err(RunError::Scratch)?;
        }
        let output = match (work, &self.run.brief) {
            (Work::Tool { tool, arguments }, _) => {
                let receipt = self.act(id, tool, Ok(arguments), &self.tools.all()).await?;
                Output { text: succeeded(receipt)?, cut_short: false }
            }
            (Work::Prompt(prompt), Some(brief)) => {
                let is_the_answer = matches!(workflow.last_prompts()[..], [only] if only.id == *id);
                let assignment = Assignment::of_step(self, id, prompt, &given, is_the_answer);
                let turn = self.think(brief, assignment).await?;
                Output { text: turn.text, cut_short: turn.cut_short }
            }
            (Work::Prompt(_), None) => Output::default(),
        };
        Ok((id.clone(), output))
    }
}

fn succeeded(receipt: Receipt) -> Result<String, RunError> {
    let Some(how) = receipt.fault() else { return Ok(receipt.stdout) };
    let stderr = receipt.stderr.trim();
    let tail = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(2_000))..];
    Err(RunError::StepFailed { step: receipt.step.clone(), how, stderr: tail.into() })
}
