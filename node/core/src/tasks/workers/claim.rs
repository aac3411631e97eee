//! A run on a worker, as the front node sees it.

use std::{pin::pin, time::Duration};

use agent::{
    Ending, Entry, Held, HostError, Journal, Means, News, Receipt, Run, RunError, Subject,
};
use api::{Kind, resolve::Passage};
use gate::SentPolicy;
use mesh::Line;
use models::chat::Turn;
use protocol::VerifiedRelease;
use secrets::Scanner;
use serde::Serialize;

use super::{
    roster::Enrolled,
    wire::{Failure, Order, Reply, Report},
};
use crate::{Error, Node, Result, tasks::record::Record};

/// A worker that has room for one run, and waits to be told which. Dropping it ends that run.
pub(crate) struct Claim {
    pub(super) worker: Enrolled,
    pub(in crate::tasks) has_model: bool,
    line: Box<Line>,
}

impl Claim {
    pub(super) fn new(worker: Enrolled, has_model: bool, line: Line) -> Self {
        Self { worker, has_model, line: Box::new(line) }
    }

    pub(in crate::tasks) fn name(&self) -> &str {
        self.worker.name.as_str()
    }

    /// What [`Run::resume`] does, but on the worker. Its calls come back to the run's own host.
    pub(in crate::tasks) async fn resume(
        &mut self,
        node: &Node,
        (record, release): (&Record, &VerifiedRelease),
        run: &Run<'_>,
        has_tools: bool,
        journal: Journal,
    ) -> Result<Result<Ending, RunError>> {
        // Each field by name, so that none can come to shape a run here and not there.
        let Run { host: _, intent, workflow: _, permissions, workspace: _, policy, means, brief } =
            run;
        let Means { modules, settings, keyring, sandbox: _, connections: _ } = means;
        let mut brief = brief.clone();
        brief.iter_mut().for_each(|it| redact(keyring.scanner(), &mut it.instructions));
        let order = Order {
            task: record.task.id.parse().map_err(|it| Error::new(Kind::Internal, it))?,
            intent: intent.to_string(),
            release: release.statement().clone(),
            workflow: record.task.workflow.clone(),
            permissions: (*permissions).clone(),
            denied: permissions.tools.iter().filter(|it| settings.denies(it)).cloned().collect(),
            has_tools,
            has_modules: modules.is_some(),
            policy: SentPolicy((*policy).clone()),
            brief,
            journal,
        };
        Ok(self.follow(node, run, order).await.map_err(|Failure { why, retry_after }| {
            RunError::OnWorker { worker: self.name().into(), why, retry_after }
        }))
    }

    async fn follow(
        &mut self,
        node: &Node,
        run: &Run<'_>,
        order: Order,
    ) -> Result<Ending, Failure> {
        let lost = |why: &str| Failure { why: why.into(), retry_after: Some(Duration::ZERO) };
        let broken = |_| lost("the connection to it was lost");
        let (host, secrets) = (run.host, run.means.keyring.scanner());
        let (mut removal, mut next) =
            (pin!(node.removal_of(self.worker.key)), Some(serde_json::json!(order)));
        loop {
            let exchange = async {
                if let Some(message) = next.take() {
                    self.line.send(&message).await?;
                }
                self.line.receive().await
            };
            let mut report: Report = tokio::select! {
                biased;
                () = &mut removal => return Err(lost("it was removed")),
                report = exchange => report.map_err(broken)?,
            };
            redact_report(node, &mut report);
            let reply = match report {
                Report::Answering(intent) => found(secrets, host.answering(&intent).await),
                Report::Search(query) => found(secrets, host.search(&query).await),
                Report::Exchanges(limit) => reply(host.exchanges(limit)),
                Report::Record(entries) if entries.iter().all(is_a_runs) => {
                    reply(host.record(&entries))
                }
                Report::Record(_) => Err("a run records no hold and no approval".into()),
                Report::Tell(news) => {
                    host.tell(news);
                    continue;
                }
                Report::Ended(ended) => return ended,
            };
            next = Some(serde_json::json!(reply));
        }
    }
}

/// The others are the word of the node, a person or an outside agent.
fn is_a_runs(entry: &Entry) -> bool {
    use Entry::*;
    matches!(entry, Asked { .. } | Turn { .. } | Found(_) | Started { .. } | Receipt(_))
}

fn reply(result: Result<impl Serialize, HostError>) -> Reply {
    result.map(|it| serde_json::json!(it)).map_err(|it| it.to_string())
}

/// A run redacts what it finds, and a worker does not know this node's secrets.
fn found(secrets: &Scanner, mut passages: Result<Vec<Passage>, HostError>) -> Reply {
    for Passage { heading, text, .. } in passages.iter_mut().flatten() {
        [heading, text].into_iter().for_each(|it| redact(secrets, it));
    }
    reply(passages)
}

/// For the same reason: a command there may have printed one from the bundle's files.
fn redact_report(node: &Node, report: &mut Report) {
    let hide = |text: &mut String| redact(node.keyring.scanner(), text);
    match report {
        Report::Record(entries) => entries.iter_mut().flat_map(texts).for_each(hide),
        Report::Tell(News::Doing(text) | News::Said { text, .. } | News::Trouble(text)) => {
            hide(text)
        }
        Report::Ended(Ok(
            Ending::Answered(answer, assessment)
            | Ending::Held(Held { subject: Subject::Result(answer), assessment }),
        )) => {
            hide(&mut answer.text);
            *assessment = node.redacted(assessment);
        }
        _ => {}
    }
}

fn texts(entry: &mut Entry) -> Vec<&mut String> {
    match entry {
        Entry::Asked { text, .. } | Entry::Started { command: text, .. } => vec![text],
        Entry::Turn { turn: Turn { text, calls, .. }, .. } => {
            calls.iter_mut().map(|it| &mut it.arguments).chain([text]).collect()
        }
        Entry::Receipt(Receipt { stdout, stderr, .. }) => vec![stdout, stderr],
        _ => Vec::new(),
    }
}

fn redact(secrets: &Scanner, text: &mut String) {
    *text = secrets.redact(text).into_owned();
}
