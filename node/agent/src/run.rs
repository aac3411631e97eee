//! Takes a workflow from its journal to an answer or a hold.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use gate::{Assessment, Policy, Threshold};
use protocol::Permissions;
use serde::{Deserialize, Serialize};

use crate::{
    Answer, Brief, Held, Host, Journal, Means, Posted, RunError, Subject, Workflow, Workspace,
    log::Log,
    stop::Stop,
    tools::Toolbox,
    workflow::{Step, Work},
};

/// All that one run of a task works with.
pub struct Run<'a> {
    pub host: &'a dyn Host,
    pub intent: &'a str,
    pub workflow: &'a Workflow,
    pub permissions: &'a Permissions,
    /// Without one, none of the tools that the bundle declares is opened.
    pub workspace: Option<Workspace>,
    /// The owner's and the bundle's together.
    pub policy: &'a Policy,
    pub means: Means<'a>,
    /// None if the node has no model.
    pub brief: Option<Brief>,
}

/// How a run ended.
#[derive(Debug, Serialize, Deserialize)]
pub enum Ending {
    /// The answer passed the gate, or a person released it.
    Answered(Answer, Assessment),
    /// No step had anything to say, and no passage answers.
    Uncovered,
    /// The workflow works on a folder, and none was given. No step has run.
    NeedsFolder,
    /// The host records this in the journal; after [`Entry::Approved`](crate::Entry::Approved),
    /// the next run goes on.
    Held(Held),
    /// It has used up this part of its budget.
    Spent(String),
    /// The model went on with this loop after it was told to stop.
    Looping(String),
}

impl Ending {
    /// The one place where an answer is passed or held.
    pub fn of_answer(answer: Answer, assessment: Assessment, threshold: Threshold) -> Self {
        match threshold.stops(&assessment) {
            true => Self::Held(Held { subject: Subject::Result(answer), assessment }),
            false => Self::Answered(answer, assessment),
        }
    }

    /// What comes of the result that an outside agent has posted.
    pub fn of_posted(journal: &Journal, threshold: Threshold) -> Self {
        Self::of_approval(journal).unwrap_or_else(|| {
            let Some(Posted { answer, cut_short }) = journal.posted() else {
                return Self::Uncovered;
            };
            let (answer, assessment) = Answer::written(answer, *cut_short, journal);
            Self::of_answer(answer.with_sources(), assessment, threshold)
        })
    }

    fn of_approval(journal: &Journal) -> Option<Self> {
        let (answer, assessment) = journal.approved_result()?;
        Some(Self::Answered(answer.clone(), assessment.clone()))
    }
}

/// A run that is under way.
pub(crate) struct Running<'a> {
    pub run: &'a Run<'a>,
    pub log: &'a Log<'a>,
    pub tools: Toolbox<'a>,
    /// Turns that were asked for, with those that have not come back yet.
    pub turns: AtomicU32,
    stopped: AtomicBool,
}

impl Run<'_> {
    /// The score at which it is held.
    pub fn threshold(&self) -> Threshold {
        self.policy.threshold(Threshold::default())
    }

    /// Replays `journal`, then goes on.
    pub async fn resume(&self, journal: Journal) -> Result<Ending, RunError> {
        if let Some(released) = Ending::of_approval(&journal) {
            return Ok(released);
        }
        let turns = AtomicU32::new(journal.turns().count() as u32);
        let log = Log::new(self.host, self.means.keyring.scanner(), journal);
        let tools = Toolbox::open(self, &log).await?;
        let running = Running { run: self, log: &log, tools, turns, stopped: false.into() };
        running.check_plan()?;
        if self.workflow.needs_dir() && self.workspace.as_ref().is_none_or(|it| it.dir.is_none()) {
            return Ok(Ending::NeedsFolder);
        }
        let answer = match &self.brief {
            Some(Brief { budget, .. }) => {
                let left = budget.time.saturating_sub(budget.time_used);
                let late = |_| Err(Stop::Spent(format!("{} seconds", budget.time.as_secs())));
                tokio::time::timeout(left, running.answer()).await.unwrap_or_else(late)
            }
            None => running.answer().await,
        };
        Ok(match answer {
            Ok(None) => Ending::Uncovered,
            Ok(Some((answer, assessment))) => {
                let journal = log.journal();
                let findings = assessment.findings().iter().cloned().chain(journal.objections());
                Ending::of_answer(answer, findings.collect(), self.threshold())
            }
            Err(Stop::Held(held)) => Ending::Held(held),
            Err(Stop::Spent(what)) => Ending::Spent(what),
            Err(Stop::Looping(what)) => Ending::Looping(what),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Elsewhere) => unreachable!("the stop that caused it outweighs it"),
        })
    }
}

impl Running<'_> {
    /// Finds what would fail later, before any step has had an effect.
    fn check_plan(&self) -> Result<(), RunError> {
        for Step { id, work, .. } in &self.run.workflow.steps {
            let Work::Tool { tool, .. } = work else { continue };
            if self.tools.named(tool).is_none() {
                let (step, tool) = (id.clone(), tool.clone());
                return Err(match self.tools.lacking.get(&tool) {
                    Some(why) => RunError::Unusable { step, tool, why: why.clone() },
                    None => RunError::Undeclared { step, tool },
                });
            }
        }
        Ok(())
    }

    /// Refuses to start anything once a step has stopped.
    pub(crate) fn go_on(&self) -> Result<(), Stop> {
        if self.stopped.load(Ordering::Relaxed) { Err(Stop::Elsewhere) } else { Ok(()) }
    }

    /// Notes how one of several steps has ended. After a stop nothing starts, and the actions that
    /// run are left to end, so that each has its receipt.
    pub(crate) fn settle<T>(&self, first: &mut Option<Stop>, ended: Result<T, Stop>) -> Option<T> {
        let stop = match ended {
            Ok(value) => return Some(value),
            Err(stop) => stop,
        };
        self.stopped.store(true, Ordering::Relaxed);
        *first = Some(first.take().unwrap_or(Stop::Elsewhere).or(stop));
        None
    }
}
