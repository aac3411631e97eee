//! One prompt step, from what the journal has of it to DeerFlow's answer.

use std::{pin::pin, sync::atomic::Ordering, time::Duration};

use models::chat::{Call, Message, Turn};
use tokio::{sync::mpsc::Receiver, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Engagement, Fault, desk::Visit, part_of, thread::Thread, watch::Watch};
use crate::{
    Brief, Entry, Held, News, Subject,
    journal::Progress,
    model::{Assignment, Loops},
    run::Running,
    stop::Stop,
    tools::SPAWN,
};

/// How long a run that must stop is given to say what it has done last.
const LAST_WORDS: Duration = Duration::from_secs(10);

/// A step that is under way in DeerFlow.
pub(super) struct Delegated<'s, 'a> {
    pub running: &'s Running<'a>,
    pub engagement: &'s Engagement,
    brief: &'s Brief,
    assignment: Assignment<'s, 'a>,
    /// See [`part_of`].
    pub part: String,
}

impl<'a> Running<'a> {
    /// Has a prompt answered: in DeerFlow or by the node's own models, wherever it was begun.
    pub(crate) async fn think<'s>(
        &'s self,
        brief: &'s Brief,
        mut assignment: Assignment<'s, 'a>,
    ) -> Result<Turn, Stop> {
        let part = part_of(&assignment.step);
        // DeerFlow's answer is kept as a turn of the step itself, so that is replayed like any other.
        let is_here = self.log.journal().turns().any(|(step, _)| step == assignment.step);
        let has_acted_there = self.log.journal().calls(&part).next().is_some();
        match brief.deerflow.as_ref().filter(|_| !is_here) {
            Some(engagement) => {
                // A sub-agent of ours would need a model of ours.
                assignment.tools.retain(|it| it.offer.name != SPAWN);
                Delegated { running: self, engagement, brief, assignment, part }.answer().await
            }
            None if has_acted_there && !is_here => {
                Err(Fault::lasting("began this task, and the config no longer sends it there")
                    .into())
            }
            None => self.converse(brief, assignment).await,
        }
    }
}

impl Delegated<'_, '_> {
    async fn answer(&self) -> Result<Turn, Stop> {
        let Self { running, engagement, brief, assignment, .. } = self;
        let step = assignment.step.clone();
        if running.log.journal().asked(&step).is_some() {
            self.clear_away().await?;
        }
        self.may_start_again()?;
        // The skill has the instructions.
        let bare = Brief { instructions: String::new(), ..Brief::clone(brief) };
        let opening = running.opening(&bare, assignment).await?;
        let (mut loops, mut done) = (Loops::default(), Vec::new());
        for call in self.calls() {
            done.extend(running.make(brief, assignment, &[call], &mut loops).await?);
        }

        running.go_on()?;
        self.allow_turn()?;
        engagement.provide(running.log.redact(&brief.instructions)).await?;
        let thread = engagement.client.new_thread(&engagement.task, &step).await?;
        let turn = match self.run(&thread, engagement.messages(&opening, &done), loops).await {
            Err(Stop::Failed(error)) if let Err(held) = self.may_start_again() => {
                running.run.host.tell(News::Trouble(running.log.redact(&error.to_string())));
                return Err(held);
            }
            turn => turn?,
        };
        running.turns.fetch_add(1, Ordering::Relaxed);
        running.log.record(Entry::Turn { step, turn: turn.clone() })?;
        Ok(turn)
    }

    /// Ends what an earlier run has left. It may have gone on for a while with nobody watching.
    async fn clear_away(&self) -> Result<(), Stop> {
        let Engagement { client, task, .. } = self.engagement;
        for thread in client.threads_of(task, &self.assignment.step).await? {
            thread.stop().await?;
            Watch::new(self, &thread.id).look_back(&thread.messages().await?)?;
            thread.delete().await?;
        }
        Ok(())
    }

    /// Our tools are replayed from their receipts. DeerFlow's own have none, so a person decides.
    fn may_start_again(&self) -> Result<(), Stop> {
        let (journal, prefix) = (self.running.log.journal(), format!("{}/", self.part));
        let count = journal.ungated().filter(|(step, _)| step.starts_with(&prefix)).count();
        let step = format!("{prefix}again-{count}");
        if count == 0 || matches!(journal.progress(&step), Progress::Approved) {
            return Ok(());
        }
        let command = "start the run in DeerFlow again, which may repeat what its own tools did";
        Err(Stop::Held(Held {
            subject: Subject::Action { step, command: command.into() },
            assessment: journal.objections().collect(),
        }))
    }

    async fn run(
        &self,
        thread: &Thread<'_>,
        messages: Vec<serde_json::Value>,
        loops: Loops,
    ) -> Result<Turn, Stop> {
        let (mut desk, ended) = (self.engagement.desks.open(), CancellationToken::new());
        let events = thread.run(messages, &desk.pass).await?;
        let mut watching = pin!(Watch::new(self, &thread.id).follow(events));
        let mut serving = pin!(self.serve(&mut desk.visits, loops, &ended));
        tokio::select! {
            biased;
            watched = &mut watching => {
                // An action that runs is left to end, so that it has its receipt.
                ended.cancel();
                match serving.await {
                    Some((stop, _)) => Err(watched.err().unwrap_or(Stop::Elsewhere).or(stop)),
                    None => watched,
                }
            }
            Some((stop, _unanswered)) = &mut serving => {
                // Any reply to that call would have the model go on.
                timeout(LAST_WORDS, async { tokio::join!(thread.stop(), watching) }).await.ok();
                Err(stop)
            }
        }
    }

    /// Makes the calls that come, one at a time, until the run has `ended` or one of them stops it.
    async fn serve(
        &self,
        visits: &mut Receiver<Visit>,
        mut loops: Loops,
        ended: &CancellationToken,
    ) -> Option<(Stop, Visit)> {
        loop {
            let (asked, reply) = ended.run_until_cancelled(visits.recv()).await??;
            match self.make(asked.call(self.running.log.secrets), &mut loops).await {
                Ok(text) => drop(reply.send(text)),
                Err(stop) => return Some((stop, (asked, reply))),
            }
        }
    }

    async fn make(&self, call: Call, loops: &mut Loops) -> Result<String, Stop> {
        let Self { running, brief, assignment, part, .. } = self;
        let step = format!("{part}/{}", self.calls().len() + 1);
        running.log.record(Entry::Called { step: step.clone(), call: call.clone() })?;
        Ok(match running.make(brief, assignment, &[(step, call)], loops).await?.pop() {
            Some(Message::Result { text, .. }) => text,
            _ => unreachable!("each call has a result"),
        })
    }

    /// The calls that have reached the node, each with its step.
    pub(super) fn calls(&self) -> Vec<(String, Call)> {
        let journal = self.running.log.journal();
        journal.calls(&self.part).map(|(step, call)| (step.into(), call.clone())).collect()
    }

    /// Records a turn that is not the last, and stops the run if it can't have another.
    pub(super) fn spend(&self, turn: Turn) -> Result<(), Stop> {
        self.running.turns.fetch_add(1, Ordering::Relaxed);
        self.running.log.record(Entry::Turn { step: self.part.clone(), turn })?;
        self.allow_turn()
    }

    fn allow_turn(&self) -> Result<(), Stop> {
        let (turns, tokens) = (&self.running.turns, self.running.log.journal().tokens());
        self.brief
            .budget
            .allow(turns.load(Ordering::Relaxed), tokens)
            .map(drop)
            .map_err(Stop::Spent)
    }
}
