//! The node, as one task's run sees it.

use std::sync::Arc;

use agent::{Entry, Exchange, Host, HostError, News};
use api::{resolve::Passage, tasks::Task};
use async_trait::async_trait;
use models::chat::{ChatError, Models, Piece, Request, Turn};
use protocol::ReleaseKey;

use super::{record::Record, run::not_revoked};
use crate::{
    Node, Result,
    audit::Note,
    bundles::{Listed, Viewer},
};

pub(super) struct TaskHost<'a> {
    pub node: &'a Node,
    pub record: &'a Record,
    pub release: &'a ReleaseKey,
    pub models: Option<Arc<Models>>,
}

impl TaskHost<'_> {
    /// The same view as the decision had, unless the bundle came from a folder that was named.
    fn view(&self) -> Result<(Viewer, Listed)> {
        let project =
            self.node.viewer_in(&self.record.actor, self.record.request.project.as_deref())?;
        let shelf = project.shelf(&self.release.bundle)?;
        if let Some(release) = shelf.installed().filter(|it| it.key() == *self.release) {
            return Ok((project, release.clone()));
        }
        let viewer = self.node.viewer()?;
        viewer.listed(self.release).map(|release| (viewer, release))
    }
}

#[async_trait]
impl Host for TaskHost<'_> {
    async fn answering(&self, intent: &str) -> Result<Vec<Passage>, HostError> {
        let (viewer, release) = self.view()?;
        Ok(self.node.answering(&viewer, &release, intent).await?)
    }

    async fn search(&self, query: &str) -> Result<Vec<Passage>, HostError> {
        let (viewer, release) = self.view()?;
        Ok(self.node.for_a_model(&viewer, &release, query).await?)
    }

    async fn reply(
        &self,
        request: Request<'_>,
        on_text: &mut (dyn for<'a> FnMut(Piece<'a>) + Send),
    ) -> Result<Turn, ChatError> {
        self.models.as_ref().ok_or_else(ChatError::default)?.reply(request, on_text).await
    }

    fn exchanges(&self, limit: usize) -> Result<Vec<Exchange>, HostError> {
        let earlier = self.record.earlier(&self.node.ledger.read()?, limit)?;
        Ok(earlier.into_iter().map(|record| exchange(record.task)).collect())
    }

    fn record(&self, entries: &[Entry]) -> Result<(), HostError> {
        let is_on = self.node.update(self.record.number, |change, record| {
            for entry in entries {
                if let Entry::Started { step, command, assessment, .. } = entry {
                    not_revoked(change, self.release)?;
                    let note = record.note(
                        record.actor.name(),
                        "gate.action",
                        format!("{step}: {command}"),
                    );
                    self.node
                        .ledger
                        .audit(change, Note { assessment: Some(assessment), ..note })?;
                }
                record.append(change, entry)?;
            }
            Ok(())
        })?;
        if is_on { Ok(()) } else { Err("the task has ended".into()) }
    }

    fn tell(&self, mut news: News) {
        // The model may yet object to any of it.
        if let News::Said { is_flawless, .. } = &mut news {
            *is_flawless &= self.node.home.config().is_ok_and(|it| !it.asks_model());
        }
        self.node.tell(self.record, news);
    }
}

/// What was held and never released is no part of it.
fn exchange(task: Task) -> Exchange {
    let none = || format!("(No answer: the task ended as {}.)", serde_json::json!(task.outcome));
    let answer = task.answer.clone().filter(|it| !it.is_empty()).unwrap_or_else(none);
    Exchange { intent: task.intent().into(), answer }
}
