//! Reads what happens in a run: its turns go into the journal, and its calls are checked against it.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
};

use futures::{Stream, TryStreamExt};
use models::chat::{Call, Turn, Usage};
use serde_json::Value;
use sse_stream::Sse;

use super::{
    Fault, TOOL, Use,
    client::items,
    message::{Message, Wish},
    prompt::EARLIER,
    step::Delegated,
};
use crate::{Entry, Receipt, stop::Stop, tools::head_and_tail};

/// The most bytes of a call that a finding shows.
const SHOWN: usize = 400;

pub(super) struct Watch<'s, 'a> {
    of: &'s Delegated<'s, 'a>,
    thread: &'s str,
    /// DeerFlow sends a message again whenever it adds something to it.
    seen: HashSet<String>,
    /// The id of the lead agent's last turn.
    latest: String,
    /// That turn, if it has no call. It is the answer unless another follows.
    answer: Option<Turn>,
    /// Calls of the node's tool that have no result yet, by their ids.
    open: HashMap<String, Call>,
    /// The journal's calls that are spoken for: by an earlier run, or by a result of this one.
    matched: HashSet<String>,
}

impl<'s, 'a> Watch<'s, 'a> {
    pub(super) fn new(of: &'s Delegated<'s, 'a>, thread: &'s str) -> Self {
        let matched = of.calls().into_iter().map(|(step, _)| step).collect();
        let (seen, latest, open) = Default::default();
        Self { of, thread, seen, latest, answer: None, open, matched }
    }

    /// Follows a run to its end, and gives its answer.
    pub(super) async fn follow(
        mut self,
        events: impl Stream<Item = Result<Sse, Fault>>,
    ) -> Result<Turn, Stop> {
        let mut events = pin!(events);
        while let Some(Sse { event, data, .. }) = events.try_next().await? {
            let Some(data) = data else { continue };
            let data: Value = serde_json::from_str(&data).map_err(|cause| {
                Fault::passing(format!("sent an event that is no JSON: {cause}"))
            })?;
            match event.as_deref().unwrap_or_default() {
                "updates" => {
                    let updates = data.as_object().into_iter().flat_map(|it| it.values());
                    // A node that has several updates gives a list of them.
                    for update in updates.flat_map(|it| items(it).chain([it])) {
                        items(&update["messages"])
                            .try_for_each(|it| self.read(Message(it), true))?;
                    }
                }
                "custom" if data["type"] == "task_running" => {
                    self.read(Message(&data["message"]), false)?;
                }
                "error" => {
                    let cause = data["message"].as_str().unwrap_or("it gave no cause");
                    return Err(Fault::lasting(format!("failed: {cause}")).into());
                }
                "gap" => return Err(Fault::passing("lost some events of the run").into()),
                "end" => return self.end(),
                _ => {}
            }
        }
        Err(Fault::passing("broke off before the run had ended").into())
    }

    /// Reads the messages of a run that was not followed to its end, for tools of DeerFlow's own.
    pub(super) fn look_back(&self, messages: &Value) -> Result<(), Stop> {
        items(messages).try_for_each(|it| self.note_own_tools(Message(it)))
    }

    fn end(self) -> Result<Turn, Stop> {
        let skill = format!("Skill `/{}`", self.of.engagement.skill);
        match self.answer.filter(|it| !it.text.trim().is_empty()) {
            Some(turn) if turn.text.starts_with(&skill) => {
                Err(Fault::passing(format!("did not load the bundle: {}", turn.text)).into())
            }
            Some(turn) => Ok(turn),
            None => Err(Fault::passing("ended the run with no answer").into()),
        }
    }

    fn read(&mut self, message: Message<'_>, is_lead: bool) -> Result<(), Stop> {
        self.note_own_tools(message)?;
        if let Some(id) = message.result_of() {
            return self.open.remove(id).map_or(Ok(()), |call| self.check(id, &call, message));
        }
        if !message.is_turn() || message.id().starts_with(EARLIER) {
            return Ok(());
        }
        if let Some(fault) = message.fault().filter(|_| is_lead) {
            return Err(fault.into());
        }
        let secrets = self.of.running.log.secrets;
        let turn = message.turn(secrets);
        if !message.id().is_empty() && !self.seen.insert(message.id().into()) {
            if message.id() == self.latest && turn.calls.is_empty() {
                self.revise(turn);
            }
            return Ok(());
        }
        for Wish { id, arguments, .. } in message.wishes().filter(|it| it.tool == TOOL) {
            self.open.insert(id.into(), Use(arguments.clone()).call(secrets));
        }
        if is_lead {
            self.latest = message.id().into();
            self.answer.take().map_or(Ok(()), |not_the_last| self.of.spend(not_the_last))?;
        }
        if is_lead && turn.calls.is_empty() {
            self.answer = Some(turn);
            return Ok(());
        }
        self.of.spend(turn)
    }

    /// DeerFlow's guards end a run by taking the calls out of a turn, which is paid for already.
    fn revise(&mut self, turn: Turn) {
        self.answer = Some(match self.answer.take() {
            Some(answer) => Turn { text: turn.text, ..answer },
            None => Turn { cut_short: true, usage: Usage::default(), ..turn },
        });
    }

    /// A name proves nothing: the journal must have that very call, and each call has one result.
    fn check(&mut self, id: &str, call: &Call, result: Message<'_>) -> Result<(), Stop> {
        let mut made = self.of.calls().into_iter().filter(|(_, it)| it == call);
        if made.any(|(step, _)| self.matched.insert(step)) {
            return Ok(());
        }
        if result.is_error() {
            let what =
                format!("could not call this node, so see docs/deerflow.md: {}", result.text());
            return Err(Fault::lasting(what).into());
        }
        self.note(
            id,
            format!("{TOOL} {} {}, which never reached this node", call.tool, call.arguments),
        )
    }

    /// A call counts from when it is wished for, so that it does if nothing more is heard of it.
    fn note_own_tools(&self, message: Message<'_>) -> Result<(), Stop> {
        for Wish { id, tool, arguments } in message.wishes().filter(|it| it.tool != TOOL) {
            self.note(id, format!("{tool} {arguments}"))?;
        }
        for tool in message.providers_tools() {
            self.note(
                &format!("{}.{tool}", message.id()),
                format!("{tool}, at the model's provider"),
            )?;
        }
        let log = self.of.running.log;
        if let Some(id) = message.result_of().filter(|_| message.is_refusal()) {
            let step = self.step(id);
            let is_open = log.journal().ungated().any(|(it, _)| it == step);
            // Once only, however often the message is read.
            if is_open && !log.journal().receipts().any(|it| it.step == step) {
                log.record(Entry::Receipt(Receipt::refusal(step, log.redact(&message.text()))))?;
            }
        }
        Ok(())
    }

    fn note(&self, id: &str, action: String) -> Result<(), Stop> {
        let (log, step) = (self.of.running.log, self.step(id));
        let action = head_and_tail(&log.redact(&action), SHOWN).into_owned();
        if !log.journal().has_noted(&step, &action) {
            log.record(Entry::Ungated { step, action })?;
        }
        Ok(())
    }

    /// Some models number their calls anew in each thread.
    fn step(&self, call: &str) -> String {
        format!("{}/{}/{call}", self.of.part, self.thread)
    }
}
