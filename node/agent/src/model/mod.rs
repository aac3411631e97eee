//! The loop of a model: it is asked, calls tools, is given their results, and so on to an answer.

mod assignment;
mod loops;
mod plan;
mod prompt;
mod turn;

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use models::chat::{Call, Message, Turn};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

pub(crate) use self::{
    assignment::Assignment,
    loops::Loops,
    prompt::{Opening, section},
};
use crate::{
    Budget, Receipt,
    act::permit,
    deerflow::Engagement,
    run::Running,
    stop::Stop,
    tools::{self, SPAWN, Spawn, head_and_tail},
};

/// The most bytes of one result that a model is shown.
const SHOWN: usize = 24_000;

/// What a model is told for one task, and what it may spend.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    /// The bundle's own prompt, rules and patterns.
    pub instructions: String,
    /// What has worked in earlier tasks like this one.
    pub recalled: Vec<String>,
    /// The models that the bundle would like.
    pub preference: Vec<String>,
    /// Whether the intent has so many parts that planning them is worth a turn.
    pub is_complex: bool,
    pub budget: Budget,
    /// Set if DeerFlow thinks in place of the node's own models.
    #[serde(skip)]
    pub deerflow: Option<Engagement>,
}

impl<'a> Running<'a> {
    /// Goes on until the model gives a turn with no call. Turns that the journal has are replayed.
    pub(crate) fn converse<'s>(
        &'s self,
        brief: &'s Brief,
        assignment: Assignment<'s, 'a>,
    ) -> BoxFuture<'s, Result<Turn, Stop>> {
        async move {
            let opening = self.opening(brief, &assignment).await?;
            let (mut messages, mut loops, mut number) = (Vec::new(), Loops::default(), 0);
            loop {
                let turn = self.turn(brief, &opening, &messages, number).await?;
                if turn.calls.is_empty() {
                    return Ok(turn);
                }
                number += 1;
                let name = |at| format!("{}/{number}.{at}", assignment.step);
                let calls = Vec::from_iter((1..).map(name).zip(turn.calls.clone()));
                messages.push(Message::Model(turn));
                for together in calls.chunk_by(|a, b| a.1.tool == SPAWN && b.1.tool == SPAWN) {
                    messages.extend(self.make(brief, &assignment, together, &mut loops).await?);
                }
            }
        }
        .boxed()
    }

    /// Makes `calls` side by side, and gives their results in their order.
    pub(crate) async fn make(
        &self,
        brief: &Brief,
        assignment: &Assignment<'_, 'a>,
        calls: &[(String, Call)],
        loops: &mut Loops,
    ) -> Result<Vec<Message>, Stop> {
        let mut running = FuturesUnordered::new();
        for (at, (step, call)) in calls.iter().enumerate() {
            let refusal = loops.refusal(call).map_err(Stop::Looping)?;
            running.push(async move {
                let is_loop = refusal.is_some();
                let arguments = refusal.map_or_else(|| arguments(call), Err);
                Ok((
                    at,
                    is_loop,
                    self.result(brief, assignment, step, &call.tool, arguments).await?,
                ))
            });
        }
        let (mut results, mut stop) = (Vec::new(), None);
        while let Some(ended) = running.next().await {
            results.extend(self.settle(&mut stop, ended));
        }
        stop.map_or(Ok(()), Err)?;
        results.sort_by_key(|(at, ..)| *at);
        let message = |(at, is_loop, text): (usize, bool, String)| {
            let call = calls[at].1.clone();
            if !is_loop {
                loops.note(&call, &text);
            }
            let most = if tools::outside::gives_excerpts(&call.tool) { usize::MAX } else { SHOWN };
            Message::Result { call, text: head_and_tail(&text, most).into_owned() }
        };
        Ok(results.into_iter().map(message).collect())
    }

    async fn result(
        &self,
        brief: &Brief,
        assignment: &Assignment<'_, 'a>,
        step: &str,
        tool: &str,
        mut arguments: Result<Value, String>,
    ) -> Result<String, Stop> {
        if let (SPAWN, Ok(given), Ok(_)) = (tool, &arguments, permit(tool, &assignment.tools)) {
            match tools::parse::<Spawn>(given).and_then(|spawn| assignment.delegate(step, spawn)) {
                Ok(delegated) => return Ok(self.converse(brief, delegated).await?.text),
                Err(refusal) => arguments = Err(refusal),
            }
        }
        let arguments = arguments.as_ref().map_err(String::clone);
        Ok(told(&self.act(step, tool, arguments, &assignment.tools).await?))
    }
}

fn arguments(call: &Call) -> Result<Value, String> {
    // It would put the mark in the place of the secret.
    if call.arguments.contains(secrets::REDACTED) {
        return Err("a secret can't be passed on, nor can the mark that stands for it; leave that part alone".into());
    }
    let text = Some(call.arguments.trim()).filter(|it| !it.is_empty()).unwrap_or("{}");
    serde_json::from_str(text).map_err(|cause| format!("the arguments are not JSON: {cause}"))
}

/// A receipt, as a model reads it.
fn told(receipt @ Receipt { exit, stdout, stderr, .. }: &Receipt) -> String {
    let fault = match exit {
        Some(_) => receipt.fault().map(|how| format!("[it {how}]")).unwrap_or_default(),
        None => return format!("Error: {stderr}"),
    };
    let parts = [stdout, stderr, &fault].map(|it| it.trim_end());
    let text = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n");
    if text.is_empty() { "[it printed nothing]".into() } else { text }
}

/// The JSON object in a model's text. Models put words or a fence around it, however they are asked.
pub fn json_in<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let from_object = &text[text.find('{').ok_or("its reply has no JSON")?..];
    T::deserialize(&mut serde_json::Deserializer::from_str(from_object))
        .map_err(|cause| format!("its reply is not what was asked for: {cause}"))
}
